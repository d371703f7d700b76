//! Waiting and looking at processes, for every test binary.

mod folder;

pub(crate) use folder::Folder;

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// How long anything that must happen may take. Only a failing test waits so long.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(30);

#[track_caller]
pub(crate) fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_so() {
        assert!(began.elapsed() < TIMEOUT, "gave up waiting until {what}");
        sleep(Duration::from_millis(1));
    }
}

/// The fields of `/proc/PID/stat` from the state on, unless the process has been reaped.
pub(crate) fn stat(pid: u32) -> Option<Vec<String>> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    Some(stat.rsplit_once(") ")?.1.split(' ').map(String::from).collect())
}

/// A zombie is not alive: whether an orphan is reaped is up to the system.
pub(crate) fn is_alive(pid: u32) -> bool {
    stat(pid).is_some_and(|fields| !matches!(&*fields[0], "Z" | "X"))
}
