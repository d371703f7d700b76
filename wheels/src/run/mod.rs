//! The wheel for a child process.

mod builder;
#[allow(unsafe_code)]
mod spawn;
mod surroundings;

pub use builder::RunBuilder;

use crate::ReadWrite;
use crate::stream::{Phase, Stream};
use lenore_kernel::Signal;
use lenore_kernel::source::{Io, Process, ProcessEvents};
use std::cell::Cell;
use std::process::ExitStatus;
use std::rc::Rc;
use std::time::Duration;
use std::{fmt, io};

/// How long a grandchild that keeps a pipe open can delay the final event.
const PIPE_WAIT: Duration = Duration::from_millis(250);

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
}

impl<S> Run<S> {
    /// The child's process id, which is also that of its group.
    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Whether the final event is still to come.
    pub fn is_running(&self) -> bool {
        self.process.is_running()
    }

    /// The wheel that writes to the child, if [`RunBuilder::stdin`] or [`RunBuilder::feed`] made one.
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

type OnExit = Box<dyn FnOnce(&mut Io, ExitStatus)>;

/// Holds the final event back until the child's pipes are done with.
struct Job {
    stdin: Option<Rc<Stream>>,
    outputs: Vec<Rc<Stream>>,
    on_exit: Cell<Option<OnExit>>,
}

impl Job {
    fn new<S>(wheels: [&Option<ReadWrite<S>>; 3], on_exit: Option<OnExit>) -> Rc<Self> {
        let [stdin, outputs @ ..] = wheels.map(|wheel| wheel.as_ref().map(|it| it.stream.clone()));
        Rc::new(Self {
            stdin,
            outputs: outputs.into_iter().flatten().collect(),
            on_exit: on_exit.into(),
        })
    }

    fn follow(&self, process: &Process) {
        for output in &self.outputs {
            let process = process.clone();
            output.state.borrow_mut().extras().on_finish = Some(Box::new(move || process.wake()));
        }
    }
}

impl ProcessEvents for Job {
    fn exited(&self) {
        self.outputs.iter().for_each(|output| output.wind_down(PIPE_WAIT));
    }

    fn is_drained(&self) -> bool {
        self.outputs.iter().all(|output| output.state.borrow().phase == Phase::Closed)
    }

    fn finished(&self, io: &mut Io, status: ExitStatus) {
        self.stdin.iter().for_each(|stdin| stdin.abort());
        self.on_exit.take().into_iter().for_each(|on_exit| on_exit(io, status));
    }
}
