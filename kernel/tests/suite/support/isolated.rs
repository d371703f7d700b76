//! Tests that need a process of their own. The test binary starts itself for each.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

const MARK: &str = "LENORE_ISOLATED_TEST";
const FINISHED: i32 = 42;

/// How an isolated test's process ended.
pub(crate) struct Remains {
    status: std::process::ExitStatus,
    pub(crate) stderr: String,
}

impl Remains {
    /// Checks that the test came to its end, and returns the kernel's lines on stderr.
    #[track_caller]
    pub(crate) fn survived(&self) -> Vec<&str> {
        assert_eq!(self.status.code(), Some(FINISHED), "{}\n{}", self.status, self.stderr);
        self.stderr.lines().filter_map(|line| line.strip_prefix("lenore: ")).collect()
    }

    /// Checks that `signal` ended the process, and not before it had printed "ready to die".
    #[track_caller]
    pub(crate) fn died_of(&self, signal: i32) {
        assert_eq!(self.status.signal(), Some(signal), "{}\n{}", self.status, self.stderr);
        assert!(self.stderr.contains("ready to die"), "it died too soon\n{}", self.stderr);
    }
}

/// Runs `body` in a new process, in which the signals that tests use do what they do by default.
pub(crate) fn isolated(body: impl FnOnce()) -> Remains {
    if std::env::var_os(MARK).is_some() {
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGALRM] {
            #[allow(unsafe_code)]
            // SAFETY: the default disposition runs no code.
            unsafe {
                libc::signal(signal, libc::SIG_DFL);
            }
        }
        #[allow(unsafe_code)]
        // SAFETY: it only sets a timer, which ends a process that hangs.
        unsafe {
            libc::alarm(120);
        }
        body();
        std::process::exit(FINISHED);
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
        .env(MARK, "1")
        .output()
        .unwrap();
    Remains { status: output.status, stderr: String::from_utf8_lossy(&output.stderr).into() }
}

/// Signals this thread. The signal has been caught when this returns, unless it is blocked.
pub(crate) fn raise(signal: i32) {
    signal_hook::low_level::raise(signal).unwrap();
}
