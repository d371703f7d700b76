//! Starting a program with `posix_spawn`, which costs the same however large we are.

use super::{Leads, Plan, our_environment, pointers};
use std::ffi::c_int;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;

#[cfg(target_os = "linux")]
const NEW_SESSION: c_int = libc::POSIX_SPAWN_SETSID as c_int;
/// Elsewhere, a child that leads a session is forked.
#[cfg(not(target_os = "linux"))]
const NEW_SESSION: c_int = 0;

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

pub(super) fn start(plan: &Plan) -> io::Result<u32> {
    let (arguments, environment) = (pointers(plan.arguments), plan.environment.map(pointers));
    let (mut actions, mut attributes) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let (mut none, mut all, mut pid) = (MaybeUninit::uninit(), MaybeUninit::uninit(), 0);
    // SAFETY: each object is initialized by its own call before it is used. The strings and
    // descriptors are borrowed for the whole call, and both lists end in a null pointer.
    unsafe {
        check(libc::posix_spawn_file_actions_init(actions.as_mut_ptr()))?;
        let actions = Initialized(&mut actions, libc::posix_spawn_file_actions_destroy);
        let actions = actions.0.as_mut_ptr();
        for (target, fd) in (0..).zip(plan.streams) {
            if let Some(fd) = fd {
                check(libc::posix_spawn_file_actions_adddup2(actions, fd.as_raw_fd(), target))?;
            }
        }
        if let Leads::Session(_, path) = plan.leads {
            // The first terminal that a session's leader opens becomes its controlling terminal.
            let (path, mode) = (path.as_ptr(), libc::O_RDWR);
            check(libc::posix_spawn_file_actions_addopen(actions, 3, path, mode, 0))?;
            check(libc::posix_spawn_file_actions_addclose(actions, 3))?;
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
        let leads = match plan.leads {
            Leads::Nothing => 0,
            Leads::Group => libc::POSIX_SPAWN_SETPGROUP,
            Leads::Session(..) => NEW_SESSION,
        };
        let flags = libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF | leads;
        check(libc::posix_spawnattr_setflags(attributes, flags as _))?;

        let (program, argv) = (plan.program.as_ptr(), arguments.as_ptr());
        let envp = environment.as_ref().map_or_else(our_environment, Vec::as_ptr);
        check(libc::posix_spawn(&raw mut pid, program, actions, attributes, argv, envp))?;
    }
    Ok(pid.unsigned_abs())
}
