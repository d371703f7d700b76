//! The wheel for a child process.

mod builder;
mod job;
mod plumbing;
mod pty;
mod redirect;
mod start;
mod surroundings;
#[allow(unsafe_code)]
mod sys;

pub use builder::RunBuilder;
pub use pty::Pty;
pub use redirect::Redirect;

use crate::ReadWrite;
use crate::stream::Phase;
use lenore_kernel::Signal;
use lenore_kernel::source::Process;
use std::os::fd::OwnedFd;
use std::rc::Weak;
use std::time::Duration;
use std::{fmt, io};

/// A child process.
///
/// It gets one final event, after all its output. What is left of its process group is then ended.
///
/// Dropping a `Run` brings no more events. The child's stdin is flushed and closed and its output
/// drained. Half a second later its group gets TERM, and KILL when the grace period has passed.
///
/// ```
/// # use {lenore_filters::*, lenore_kernel::*, lenore_wheels::*};
/// struct Sorter(Run<Self>);
///
/// impl Session for Sorter {}
///
/// # let ended = run(|cx| {
/// let run = Run::command(cx, ["sort"])
///     .feed("raven\nbust\n")
///     .stdout(Lines::default(), |_, _, line| println!("{line}"))
///     .on_exit(|_, _, status| println!("{status}"))
///     .spawn()?;
/// Ok(Sorter(run))
/// # });
/// # assert!(ended.is_success());
/// ```
#[must_use = "dropping a `Run` ends its child"]
pub struct Run<S> {
    process: Process,
    stdin: Option<ReadWrite<S>>,
    stdout: Option<ReadWrite<S>>,
    stderr: Option<ReadWrite<S>>,
    /// The master of its pty, until the final event.
    terminal: Option<Weak<OwnedFd>>,
}

impl<S> Run<S> {
    /// The child's process id, which is also that of the group that it leads.
    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Whether the final event is still to come.
    pub fn is_running(&self) -> bool {
        self.process.is_running()
    }

    /// Whether the child was still running when its [timeout](RunBuilder::timeout) passed. Its status
    /// cannot tell, since it may have caught TERM and exited with any code.
    pub fn has_timed_out(&self) -> bool {
        self.process.has_timed_out()
    }

    /// Changes the size of the child's pty, which sends it WINCH. After the final event it does
    /// nothing. Without a pty it is an error.
    pub fn resize(&self, columns: u16, rows: u16) -> io::Result<()> {
        let no_pty = || io::Error::new(io::ErrorKind::Unsupported, "the child has no pty");
        let master = self.terminal.as_ref().ok_or_else(no_pty)?.upgrade();
        master.map_or(Ok(()), |master| pty::resize(&master, columns, rows))
    }

    /// The wheel that writes to the child, if it has a pty, [`RunBuilder::stdin`] or a feed.
    pub fn stdin(&self) -> Option<&ReadWrite<S>> {
        self.stdin.as_ref()
    }

    /// The wheel that reads the child's output, to pause it or to switch its filter.
    pub fn stdout(&self) -> Option<&ReadWrite<S>> {
        self.stdout.as_ref()
    }

    /// The wheel that reads the child's standard error.
    pub fn stderr(&self) -> Option<&ReadWrite<S>> {
        self.stderr.as_ref()
    }

    /// Sends one of the OS's signals to the child alone. After the final event it does nothing.
    pub fn signal(&self, signal: Signal) -> io::Result<()> {
        self.process.signal(signal.number().ok_or(io::ErrorKind::InvalidInput)?, false)
    }

    /// Like [`signal`](Self::signal), for the child's whole process group.
    pub fn signal_group(&self, signal: Signal) -> io::Result<()> {
        self.process.signal(signal.number().ok_or(io::ErrorKind::InvalidInput)?, true)
    }

    /// Sends TERM and CONT to the child's group, and KILL when the grace period has passed. The last
    /// output and the final event still come.
    pub fn terminate(&self) {
        self.process.terminate(Duration::ZERO);
    }

    /// Sends STOP to the child's group. [`Signal::Cont`] undoes it.
    pub fn suspend(&self) -> io::Result<()> {
        self.process.signal(libc::SIGSTOP, true)
    }

    /// Sends KILL to the child's group. The last output and the final event still come.
    pub fn kill(&self) -> io::Result<()> {
        self.process.signal(libc::SIGKILL, true)
    }
}

impl<S> Drop for Run<S> {
    fn drop(&mut self) {
        if !self.process.is_running() {
            return;
        }
        self.process.release();
        let process = self.process.clone();
        let terminate = move || process.terminate(Process::BRIEF_WAIT);
        match self.stdin.as_ref().map(|stdin| stdin.stream.state.borrow_mut()) {
            Some(mut state) if state.phase < Phase::Closed => {
                state.extras().on_finish = Some(Box::new(terminate));
            }
            _ => terminate(),
        }
    }
}

impl<S> fmt::Debug for Run<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Run").field(&self.process).finish()
    }
}

/// Names what an error is about, and keeps its kind.
fn blame(subject: impl fmt::Display, error: impl Into<io::Error>) -> io::Error {
    let error = error.into();
    io::Error::new(error.kind(), format!("{subject}: {error}"))
}
