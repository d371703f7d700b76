//! What a child starts as: its user, priority, signals and descriptors.

use super::{SUCCESS, SetUp, command, is_alone, scratch, shell_with};
use crate::common::{stat, wait_until};
use crate::support::Rig;
use lenore::Pty;
use rustix::process::{
    Resource, Rlimit, WaitId, WaitIdOptions, getegid, geteuid, setrlimit, waitid,
};
use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;

const NOBODY: u32 = 65534;

#[allow(unsafe_code)]
fn block_and_ignore(blocked: i32, ignored: i32) {
    let mut set = std::mem::MaybeUninit::uninit();
    // SAFETY: the set is initialized before it is read, and ignoring a signal runs no code.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        libc::sigaddset(set.as_mut_ptr(), blocked);
        libc::pthread_sigmask(libc::SIG_BLOCK, set.as_ptr(), std::ptr::null_mut());
        libc::signal(ignored, libc::SIG_IGN);
    }
}

fn check_clean_start(rig: &mut Rig, set_up: impl SetUp) {
    // No shell, which would clear the mask itself.
    let pid = command(rig, &["sleep", "600"], set_up).unwrap();
    let descriptors = || fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count();
    wait_until("it has three descriptors", || descriptors() == 3);
    assert_eq!(stat(pid).unwrap()[2], pid.to_string(), "its process group");
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    for field in ["SigBlk:", "SigIgn:"] {
        let mask = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        // HUP may be ignored on purpose, and the C library has its own use for those past 31.
        assert_eq!(u64::from_str_radix(mask.trim(), 16).unwrap() & 0x7fff_fffe, 0, "{field}");
    }
}

#[test]
fn a_child_starts_with_clean_signals_and_only_its_own_descriptors() {
    if is_alone() {
        let (mut rig, group) = (Rig::new(), getegid().as_raw());
        let _peer = rig.connect(|_| ());
        let _inheritable = rustix::io::dup(std::io::stderr()).unwrap();
        block_and_ignore(libc::SIGUSR1, libc::SIGUSR2);
        check_clean_start(&mut rig, |run| run);
        check_clean_start(&mut rig, |run| run.pty(Pty::raw()));
        check_clean_start(&mut rig, move |run| run.group(group));
        check_clean_start(&mut rig, move |run| run.group(group).pty(Pty::raw()));
    }
}

#[test]
fn a_forked_child_has_its_surroundings_and_terminal_and_its_failure_is_an_error() {
    let (mut rig, group) = (Rig::new(), getegid().as_raw());
    shell_with(&mut rig, "echo $A $(pwd) > /dev/tty", move |run| {
        run.group(group).env("A", "raven").current_dir("/").pty(Pty::cooked())
    });
    rig.expect(&["raven /", SUCCESS]);
    let error = command(&mut rig, &["/no/such"], move |run| run.group(group)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
}

#[test]
fn what_needs_rights_that_we_lack_is_refused_and_leaves_no_child() {
    if is_alone() {
        setrlimit(Resource::Nice, Rlimit { current: Some(0), maximum: Some(0) }).unwrap();
        if geteuid().is_root() {
            #[allow(unsafe_code)]
            // SAFETY: the call takes only a number.
            let status = unsafe { libc::setuid(NOBODY) };
            assert_eq!(status, 0);
        }
        let mut rig = Rig::new();
        let user = command(&mut rig, &["/bin/true"], |run| run.user(0, 0)).unwrap_err();
        let nice = command(&mut rig, &["/bin/sleep", "600"], |run| run.nice(-20)).unwrap_err();
        for (error, cause) in [(user, "as user 0 in group 0"), (nice, "niceness -20")] {
            assert_eq!(error.kind(), ErrorKind::PermissionDenied);
            assert!(error.to_string().contains(cause), "{error}");
        }
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        rig.until("no child is left", |_| waitid(WaitId::All, peek).is_err());
        rig.expect_nothing();
    }
}

#[test]
fn another_user_has_none_of_roots_rights() {
    if !geteuid().is_root() {
        return eprintln!("skipped: only root can change the user");
    }
    let mut rig = Rig::new();
    let line = "id -u; id -ru; id -G";
    shell_with(&mut rig, line, |run| run.user(NOBODY, 7));
    rig.expect(&["65534", "65534", "7", SUCCESS]);
    shell_with(&mut rig, line, |run| run.user(NOBODY, 7).groups([8, 9]));
    rig.expect(&["65534", "65534", "7 8 9", SUCCESS]);

    let private = scratch("private");
    fs::set_permissions(&private, Permissions::from_mode(0o700)).unwrap();
    let folder = private.clone();
    let error = command(&mut rig, &["true"], |run| run.user(NOBODY, 7).current_dir(folder));
    assert!(error.unwrap_err().to_string().contains("as user 65534 in group 7: Permission denied"));
    fs::remove_dir(private).unwrap();
}

#[test]
fn the_priority_is_set_by_the_time_spawn_returns() {
    let mut rig = Rig::new();
    shell_with(&mut rig, "read go; nice", |run| run.nice(19).feed("\n"));
    rig.expect(&["19", SUCCESS]);
    shell_with(&mut rig, "read go; nice", |run| run.nice(19).stay_in_our_group().feed("\n"));
    rig.expect(&["19", SUCCESS]);
}
