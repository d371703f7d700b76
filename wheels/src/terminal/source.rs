//! A terminal as a source of the kernel.

use super::decoder::Decoder;
use super::lease::{Lease, Standing};
use super::{Modes, TerminalError, TerminalEvent, TerminalSize, Tty};
use lenore_kernel::source::{Ending, Io, Port, Ready, Role, Source};
use lenore_kernel::{Cx, Interest, Session};
use rustix::io::Errno;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::mem::take;
use std::os::fd::AsFd;
use std::rc::Rc;
use std::time::Duration;

const EVENTS_PER_TURN: usize = 64;
/// How often to look for what no signal announces: a job's return to the foreground, and the size
/// of a terminal that is not the controlling one.
const CHECK_INTERVAL: Duration = Duration::from_millis(200);

/// What a [`Terminal`] tells its wheel. No handler is running, and nothing is borrowed.
#[derive(Debug)]
pub(crate) enum Notice {
    Event(TerminalEvent),
    /// Others have had the terminal, for a suspension or a message. Nothing that was drawn can be
    /// counted on.
    Retaken,
    /// The answer to [`Terminal::request_draw`].
    Draw,
    /// The terminal has hung up, or its output passed the kernel's budget. It closes after this.
    Lost,
}

type Handler = dyn Fn(&Terminal, &mut Io, Notice);

/// A terminal in raw mode. It holds its session until the wheel calls [`close`](Self::close).
pub(crate) struct Terminal {
    port: Port,
    handler: RefCell<Option<Rc<Handler>>>,
    size: Cell<TerminalSize>,
    /// Gone once the last output has been written.
    state: RefCell<Option<State>>,
}

struct State {
    lease: Lease,
    modes: Modes,
    decoder: Decoder,
    events: VecDeque<TerminalEvent>,
    output: VecDeque<u8>,
    /// When the decoder stops waiting for the rest of a sequence.
    input_deadline: Option<Duration>,
    /// When a closing terminal last took some output.
    progress_at: Option<Duration>,
    is_ours: bool,
    paused: bool,
    closing: bool,
    wants_draw: bool,
    flush_queued: bool,
}

impl Terminal {
    /// Takes `tty`: at once, unless the process is in the background.
    #[track_caller]
    pub(crate) fn open<S: Session>(
        cx: &mut Cx<S>,
        tty: Tty,
        modes: Modes,
        handler: impl Fn(&Terminal, &mut Io, Notice) + 'static,
    ) -> Result<Rc<Self>, TerminalError> {
        let size = Cell::new(tty.size());
        let lease = Lease::new(tty)?;
        cx.add_source(Role::Plain, |port| {
            let mut state = State::new(lease, modes);
            state.take_terminal()?;
            port.register(state.lease.tty().as_fd(), Interest::ReadWrite)?;
            port.register(state.lease.bell(), Interest::Read)
                .inspect_err(|_| port.deregister(state.lease.tty().as_fd()))?;
            port.wake(Ready::NONE);
            let handler = RefCell::new(Some(Rc::new(handler) as Rc<Handler>));
            Ok(Rc::new(Self { port, handler, size, state: RefCell::new(Some(state)) }))
        })
    }

    pub(crate) fn port(&self) -> &Port {
        &self.port
    }

    /// The size that was last reported.
    pub(crate) fn size(&self) -> TerminalSize {
        self.size.get()
    }

    /// Queues bytes, control sequences and all. They wait while others have the terminal.
    pub(crate) fn write(&self, bytes: &[u8]) {
        self.with_open(|state| {
            state.output.extend(bytes);
            self.flush_soon(state);
        });
    }

    /// How many bytes wait to be written.
    pub(crate) fn queued(&self) -> usize {
        self.with(|state| state.output.len())
    }

    /// Asks for one [`Notice::Draw`], at the end of a turn in which all earlier output has gone.
    pub(crate) fn request_draw(&self) {
        self.with_open(|state| {
            state.wants_draw = true;
            self.flush_soon(state);
        });
    }

    /// Holds back keys, pastes and the mouse, from the next event on.
    pub(crate) fn set_paused(&self, paused: bool) {
        self.with_open(|state| state.paused = paused);
        self.port.wake(Ready::NONE);
    }

    pub(crate) fn modes(&self) -> Modes {
        self.with(|state| state.modes)
    }

    pub(crate) fn set_modes(&self, modes: Modes) {
        self.with_open(|state| {
            if state.lease.change(modes) {
                state.output.extend(state.modes.switch_to(modes).flatten());
                self.flush_soon(state);
            }
            state.modes = modes;
        });
    }

    /// Ends the notices and restores the terminal. That is done when this returns, except for the
    /// output that a slow terminal has yet to take.
    pub(crate) fn close(&self) {
        self.with_open(|state| {
            state.closing = true;
            if state.lease.end() {
                state.output.extend(state.modes.switch_to(Modes::default()).flatten());
            }
            // The flush meets the same error.
            let _ = state.write();
            self.port.release();
            self.port.flush_soon();
        });
        if self.queued() == 0 {
            self.let_go();
        }
        drop(self.handler.take());
    }

    fn with<T: Default>(&self, action: impl FnOnce(&mut State) -> T) -> T {
        self.state.borrow_mut().as_mut().map(action).unwrap_or_default()
    }

    fn with_open<T: Default>(&self, action: impl FnOnce(&mut State) -> T) -> T {
        self.with(|state| if state.closing { T::default() } else { action(state) })
    }

    fn flush_soon(&self, state: &mut State) {
        if !std::mem::replace(&mut state.flush_queued, true) {
            self.port.flush_soon();
        }
    }

    fn tell(&self, io: &mut Io, notice: Notice) {
        let handler = self.handler.borrow().clone();
        if let Some(handler) = handler {
            handler(self, io, notice);
        }
    }

    fn let_go(&self) {
        if let Some(state) = self.state.take() {
            self.port.deregister(state.lease.tty().as_fd());
            self.port.deregister(state.lease.bell());
        }
    }

    fn abandon(&self, io: &mut Io) {
        self.close();
        if let lost @ 1.. = self.queued() {
            io.cut_off(format_args!("{lost} bytes for the terminal"));
        }
        self.let_go();
        io.close();
    }

    fn lose(&self, io: &mut Io) {
        self.tell(io, Notice::Lost);
        self.with(|state| state.output.clear());
        self.abandon(io);
    }

    /// Catches up with suspensions, messages and resizes.
    fn look_around(&self, io: &mut Io) -> Result<(), Errno> {
        let standing = self.with_open(|state| Some(state.take_terminal())).transpose()?;
        if standing == Some(Standing::Retaken) {
            self.tell(io, Notice::Retaken);
        }
        if let Some(size) = self.with_open(|state| state.is_ours.then(|| state.lease.tty().size()))
            && self.size.replace(size) != size
        {
            self.tell(io, Notice::Event(TerminalEvent::Resize(size)));
        }
        Ok(())
    }

    /// At most one read, and one turn's share of events.
    fn serve_input(&self, io: &mut Io) -> Result<(), Errno> {
        let read = |state: &mut State| {
            (state.accepts_input(io) && state.is_ours && state.events.is_empty())
                .then(|| state.read(io.now()))
        };
        let mut may_have_more = self.with_open(read).transpose()? == Some(true);
        for _ in 0..EVENTS_PER_TURN {
            let next =
                |state: &mut State| state.accepts_input(io).then(|| state.events.pop_front())?;
            let Some(event) = self.with_open(next) else { break };
            self.tell(io, Notice::Event(event));
            may_have_more = true;
        }
        if may_have_more {
            self.port.wake(Ready::NONE);
        }
        Ok(())
    }

    fn serve_output(&self, io: &mut Io) -> Result<(), Errno> {
        let write = || self.with(|state| Some(state.write())).transpose();
        write()?;
        let is_due =
            |it: &mut State| it.is_ours && it.output.is_empty() && take(&mut it.wants_draw);
        if self.with_open(is_due) {
            self.tell(io, Notice::Draw);
            write()?;
        }
        Ok(())
    }

    /// Ends each visit by the kernel.
    fn conclude(&self, io: &mut Io, served: Result<(), Errno>) {
        if let Err(error) = served {
            tracing::debug!(%error, "the terminal is gone");
            return self.lose(io);
        }
        let (now, grace) = (io.now(), self.port.limits().grace);
        let goes_on = self.with(|state| {
            let deadline = state.deadline(io, grace);
            io.set_buffered(state.output.len());
            io.set_deadline(deadline);
            !state.closing || !state.output.is_empty() && deadline.is_none_or(|it| it > now)
        });
        if !goes_on {
            self.abandon(io);
        }
    }
}

impl Source for Terminal {
    fn ready(&self, io: &mut Io, _: Ready) {
        let served = self.look_around(io).and_then(|()| self.serve_input(io));
        self.with(|state| self.flush_soon(state));
        self.conclude(io, served);
    }

    fn flush(&self, io: &mut Io) {
        self.with(|state| state.flush_queued = false);
        let served = self.look_around(io).and_then(|()| self.serve_output(io));
        self.conclude(io, served);
    }

    fn linger(&self, io: &mut Io, ending: Ending) {
        match ending {
            Ending::Orphaned => self.close(),
            Ending::CutOff => self.abandon(io),
            Ending::OverBudget => {
                io.cut_off(format_args!("{} bytes for the terminal", self.queued()));
                self.lose(io);
            }
            _ => {}
        }
    }

    fn describe(&self) -> String {
        "terminal".into()
    }
}

impl State {
    fn new(lease: Lease, modes: Modes) -> Self {
        Self {
            lease,
            modes,
            decoder: Decoder::default(),
            events: VecDeque::new(),
            output: VecDeque::new(),
            input_deadline: None,
            progress_at: None,
            is_ours: false,
            paused: false,
            closing: false,
            wants_draw: false,
            flush_queued: false,
        }
    }

    fn take_terminal(&mut self) -> Result<Standing, Errno> {
        let standing = self.lease.take(self.modes)?;
        self.is_ours = standing != Standing::Away;
        if standing == Standing::Retaken {
            if self.modes.alternate_screen {
                self.output.clear();
            }
            let entry: Vec<u8> =
                Modes::default().switch_to(self.modes).flatten().copied().collect();
            entry.into_iter().rev().for_each(|byte| self.output.push_front(byte));
            self.write()?;
        }
        Ok(standing)
    }

    fn accepts_input(&self, io: &Io) -> bool {
        !self.paused && !io.is_shutting_down()
    }

    /// Says whether anything came.
    fn read(&mut self, now: Duration) -> Result<bool, Errno> {
        let mut buffer = [0; 4096];
        let len = match self.lease.read(&mut buffer) {
            Ok(0) => return Err(Errno::IO),
            Ok(len) => len,
            // Only a read that finds nothing shows that the terminal was silent, and not we busy.
            Err(Errno::AGAIN) => {
                if self.input_deadline.take_if(|deadline| now >= *deadline).is_some() {
                    self.decoder.expire(&mut self.events);
                }
                return Ok(false);
            }
            Err(error) => return Err(error),
        };
        self.decoder.feed(&buffer[..len], &mut self.events);
        self.input_deadline = self.decoder.patience().map(|patience| now + patience);
        Ok(true)
    }

    fn write(&mut self) -> Result<(), Errno> {
        while !self.output.is_empty() {
            match self.lease.write(self.output.as_slices().0, self.modes) {
                Ok(0) | Err(Errno::AGAIN) => return Ok(()),
                Ok(len) => drop(self.output.drain(..len)),
                Err(error) => return Err(error),
            }
            self.progress_at = None;
        }
        self.output.shrink_to(Port::READ_SIZE);
        self.lease.note_drained(self.modes);
        Ok(())
    }

    fn deadline(&mut self, io: &Io, grace: Duration) -> Option<Duration> {
        let (now, is_controlling) = (io.now(), self.lease.tty().is_controlling());
        if self.closing {
            // Like standard output, the process's own terminal may be as slow as it likes.
            let progress_at = *self.progress_at.get_or_insert(now);
            return (!is_controlling).then(|| progress_at.saturating_add(grace));
        }
        let check = (!self.is_ours || !is_controlling).then(|| now + CHECK_INTERVAL);
        let input = self.input_deadline.filter(|_| self.is_ours && self.accepts_input(io));
        check.into_iter().chain(input).min()
    }
}
