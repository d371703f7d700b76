//! Starting a program with `posix_spawn`.
//!
//! `std::process` could give the child a clean signal state only through `pre_exec`, which forces a
//! fork. That stalls the loop in proportion to our memory: 31 ms for a gigabyte, against 0.5.

use std::ffi::{CStr, CString, c_char, c_int};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::{io, ptr};

pub(super) struct Plan<'a> {
    pub(super) program: &'a CStr,
    pub(super) arguments: &'a [CString],
    /// `None` passes ours on.
    pub(super) environment: Option<&'a [CString]>,
    pub(super) folder: Option<&'a CStr>,
    /// What becomes descriptors 0, 1 and 2. `None` inherits ours.
    pub(super) streams: [Option<BorrowedFd<'a>>; 3],
}

unsafe extern "C" {
    static mut environ: *const *mut c_char;
}

fn check(status: c_int) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(status)) }
}

/// An initialized C object, which stays where it is and is destroyed on drop.
struct Initialized<'a, T>(&'a mut MaybeUninit<T>, unsafe extern "C" fn(*mut T) -> c_int);

impl<T> Drop for Initialized<'_, T> {
    fn drop(&mut self) {
        // SAFETY: it is made only after `init` has succeeded, with the matching `destroy`.
        unsafe { self.1(self.0.as_mut_ptr()) };
    }
}

fn pointers(strings: &[CString]) -> Vec<*mut c_char> {
    strings.iter().map(|string| string.as_ptr().cast_mut()).chain([ptr::null_mut()]).collect()
}

/// Starts the child as the leader of a new process group, and returns its pid. It has an empty
/// signal mask, default dispositions (an ignored HUP excepted) and only descriptors 0 to 2.
pub(super) fn spawn(plan: &Plan) -> io::Result<u32> {
    let (arguments, environment) = (pointers(plan.arguments), plan.environment.map(pointers));
    let (mut actions, mut attributes) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let (mut none, mut all, mut pid) = (MaybeUninit::uninit(), MaybeUninit::uninit(), 0);
    // SAFETY: each object is initialized by its own call before it is used. The strings and
    // descriptors are borrowed for the whole call, and both lists end in a null pointer. Whoever
    // changes `environ` has promised that no other thread reads it.
    unsafe {
        check(libc::posix_spawn_file_actions_init(actions.as_mut_ptr()))?;
        let actions = Initialized(&mut actions, libc::posix_spawn_file_actions_destroy);
        let actions = actions.0.as_mut_ptr();
        for (target, fd) in (0..).zip(plan.streams) {
            if let Some(fd) = fd {
                check(libc::posix_spawn_file_actions_adddup2(actions, fd.as_raw_fd(), target))?;
            }
        }
        if let Some(folder) = plan.folder {
            check(libc::posix_spawn_file_actions_addchdir_np(actions, folder.as_ptr()))?;
        }
        // Our own descriptors are close-on-exec. This also closes those that we inherited.
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        check(libc::posix_spawn_file_actions_addclosefrom_np(actions, 3))?;

        check(libc::posix_spawnattr_init(attributes.as_mut_ptr()))?;
        let attributes = Initialized(&mut attributes, libc::posix_spawnattr_destroy);
        let attributes = attributes.0.as_mut_ptr();
        libc::sigemptyset(none.as_mut_ptr());
        libc::sigfillset(all.as_mut_ptr());
        libc::sigdelset(all.as_mut_ptr(), libc::SIGHUP);
        check(libc::posix_spawnattr_setsigmask(attributes, none.as_ptr()))?;
        check(libc::posix_spawnattr_setsigdefault(attributes, all.as_ptr()))?;
        let flags = libc::POSIX_SPAWN_SETSIGMASK
            | libc::POSIX_SPAWN_SETSIGDEF
            | libc::POSIX_SPAWN_SETPGROUP;
        check(libc::posix_spawnattr_setflags(attributes, flags as _))?;

        let (program, argv) = (plan.program.as_ptr(), arguments.as_ptr());
        let envp = environment.as_ref().map_or(environ, Vec::as_ptr);
        check(libc::posix_spawn(&raw mut pid, program, actions, attributes, argv, envp))?;
    }
    Ok(pid.unsigned_abs())
}
