//! The order of a child's last events.

use crate::ReadWrite;
use crate::stream::{Phase, Stream};
use lenore_kernel::source::{Io, Process, ProcessEvents};
use std::cell::Cell;
use std::os::fd::OwnedFd;
use std::process::ExitStatus;
use std::rc::Rc;
use std::time::Duration;

/// How long a grandchild that keeps a pipe open can delay the final event.
const PIPE_WAIT: Duration = Duration::from_millis(250);

pub(super) type OnExit = Box<dyn FnOnce(&mut Io, ExitStatus)>;

/// Holds the final event back until the child's pipes are done with.
pub(super) struct Job {
    stdin: Option<Rc<Stream>>,
    outputs: Vec<Rc<Stream>>,
    /// Closing a pty would send HUP to a child that has only closed its streams.
    _master: Option<Rc<OwnedFd>>,
    on_status: Cell<Option<OnExit>>,
    on_exit: Cell<Option<OnExit>>,
}

impl Job {
    pub(super) fn new<S>(
        wheels: &[Option<ReadWrite<S>>; 3],
        master: Option<Rc<OwnedFd>>,
        on_status: Option<OnExit>,
        on_exit: Option<OnExit>,
    ) -> Rc<Self> {
        let [stdin, outputs @ ..] =
            wheels.each_ref().map(|wheel| wheel.as_ref().map(|it| it.stream.clone()));
        Rc::new(Self {
            stdin,
            outputs: outputs.into_iter().flatten().collect(),
            _master: master,
            on_status: on_status.into(),
            on_exit: on_exit.into(),
        })
    }

    pub(super) fn follow(&self, process: &Process) {
        for output in &self.outputs {
            let process = process.clone();
            output.state.borrow_mut().extras().on_finish = Some(Box::new(move || process.wake()));
        }
    }
}

impl ProcessEvents for Job {
    fn exited(&self, io: &mut Io, status: ExitStatus) {
        self.outputs.iter().for_each(|output| output.wind_down(PIPE_WAIT));
        self.on_status.take().into_iter().for_each(|on_status| on_status(io, status));
    }

    fn is_drained(&self) -> bool {
        self.outputs.iter().all(|output| output.state.borrow().phase == Phase::Closed)
    }

    fn finished(&self, io: &mut Io, status: ExitStatus) {
        self.stdin.iter().for_each(|stdin| stdin.abort());
        self.on_exit.take().into_iter().for_each(|on_exit| on_exit(io, status));
    }
}
