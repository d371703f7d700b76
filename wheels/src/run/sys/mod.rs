//! The system calls that start a program.
//!
//! `std::process` could give the child a clean signal state only through `pre_exec`, which forces a
//! fork. That stalls the loop in proportion to our memory: 31 ms for a gigabyte, against 0.5. So we
//! call `posix_spawn` ourselves, and fork only for what it cannot do.

mod fork;
mod spawn;

use super::blame;
use std::ffi::{CStr, CString, c_char};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::{fmt, io, ptr};

pub(super) struct Plan<'a> {
    pub(super) program: &'a CStr,
    pub(super) arguments: &'a [CString],
    /// `None` passes ours on.
    pub(super) environment: Option<&'a [CString]>,
    pub(super) folder: Option<&'a CStr>,
    /// What becomes descriptors 0, 1 and 2; none of them is below 3. `None` inherits ours.
    pub(super) streams: &'a [Option<OwnedFd>; 3],
    pub(super) leads: Leads<'a>,
    pub(super) identity: &'a Identity,
}

#[derive(Clone, Copy)]
pub(super) enum Leads<'a> {
    Nothing,
    Group,
    /// A session, and so a group too, with this as its controlling terminal.
    Session(BorrowedFd<'a>, &'a CStr),
}

/// Whom the child runs as, where that differs from us.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Identity {
    pub(super) user: Option<u32>,
    pub(super) group: Option<u32>,
    pub(super) groups: Option<Vec<u32>>,
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("as")?;
        self.user.iter().try_for_each(|user| write!(f, " user {user} in"))?;
        self.group.iter().try_for_each(|group| write!(f, " group {group}"))?;
        self.groups.iter().try_for_each(|groups| write!(f, " a member of {groups:?}"))
    }
}

/// Starts the child and returns its pid. It has an empty signal mask, default dispositions (an
/// ignored HUP excepted) and only descriptors 0 to 2.
pub(super) fn start(plan: &Plan) -> io::Result<u32> {
    if *plan.identity != Identity::default() {
        // The caller knows these two by their numbers.
        let is_shortage = |code| matches!(code, libc::EMFILE | libc::EAGAIN);
        fork::start(plan).map_err(|error| match error.raw_os_error() {
            Some(code) if is_shortage(code) => error,
            _ => blame(plan.identity, error),
        })
    } else if matches!(plan.leads, Leads::Session(..)) && !cfg!(target_os = "linux") {
        fork::start(plan)
    } else {
        spawn::start(plan)
    }
}

/// Arguments or variables as `execve` takes them.
fn pointers(strings: &[CString]) -> Vec<*mut c_char> {
    strings.iter().map(|string| string.as_ptr().cast_mut()).chain([ptr::null_mut()]).collect()
}

fn our_environment() -> *const *mut c_char {
    unsafe extern "C" {
        static mut environ: *const *mut c_char;
    }
    // SAFETY: whoever changes the environment has promised that no other thread reads it.
    unsafe { environ }
}
