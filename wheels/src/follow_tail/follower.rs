//! The source that watches a followed file, and sends every event but the records.

use super::event::Slot;
use super::file::{Followed, Found};
use super::trail::Trail;
use super::{TailError, TailPosition, TailReset};
use crate::stream::Stream;
use lenore_filters::FilterError;
use lenore_kernel::source::{Ending, Io, Port, Ready, Source};
use std::cell::{Cell, OnceCell, RefCell};
use std::io::{self, ErrorKind};
use std::rc::{Rc, Weak};
use std::time::Duration;

pub(super) struct Follower {
    port: Port,
    pub(super) name: String,
    pub(super) trail: RefCell<Trail>,
    stream: OnceCell<Weak<Stream>>,
    interval: Duration,
    next_poll: Cell<Duration>,
    /// The offset up to which the filter has used the current file.
    used: Cell<u64>,
    /// The offset just past the last record.
    delivered: Cell<u64>,
    /// What the filter said to the end of the current file.
    pub(super) cut_short: Cell<Option<FilterError>>,
    open_trouble: Trouble,
    read_trouble: Trouble,
    is_closed: Cell<bool>,
    pub(super) on_reset: Slot<TailReset>,
    pub(super) on_idle: Slot<()>,
    pub(super) on_error: Slot<TailError>,
}

/// How the last attempt at something failed.
#[derive(Default)]
struct Trouble(Cell<Option<ErrorKind>>);

impl Trouble {
    /// The error of this attempt, unless it is the same again.
    fn news<T>(&self, result: io::Result<T>) -> Option<io::Error> {
        let before = self.0.replace(result.as_ref().err().map(io::Error::kind));
        result.err().filter(|error| Some(error.kind()) != before)
    }
}

impl Follower {
    pub(super) fn new(port: Port, name: String, trail: Trail, interval: Duration) -> Rc<Self> {
        let offset = trail.current().map_or(0, Followed::offset);
        port.wake(Ready::NONE);
        Rc::new(Self {
            port,
            name,
            trail: RefCell::new(trail),
            stream: OnceCell::new(),
            interval,
            next_poll: Cell::new(Duration::ZERO),
            used: Cell::new(offset),
            delivered: Cell::new(offset),
            cut_short: Cell::new(None),
            open_trouble: Trouble::default(),
            read_trouble: Trouble::default(),
            is_closed: Cell::new(false),
            on_reset: Slot::empty(),
            on_idle: Slot::empty(),
            on_error: Slot::empty(),
        })
    }

    /// Takes charge of the stream that delivers the records.
    pub(super) fn drive(self: &Rc<Self>, stream: &Rc<Stream>) {
        self.stream.get_or_init(|| Rc::downgrade(stream));
        let mut state = stream.state.borrow_mut();
        let follower = self.clone();
        state.extras().on_end = Some(Rc::new(move |io| follower.start_over(io)));
        let follower = self.clone();
        state.extras().on_error = Some(Rc::new(move |io, error| {
            follower.report(io, TailError::Closed(error));
            follower.close();
        }));
    }

    fn stream(&self) -> Option<Rc<Stream>> {
        self.stream.get()?.upgrade()
    }

    pub(super) fn position(&self) -> Option<TailPosition> {
        let trail = self.trail.borrow();
        let file = trail.current().filter(|file| file.is_regular())?;
        Some(TailPosition::new(file, self.delivered.get()))
    }

    #[inline]
    pub(super) fn count(&self, used: usize, is_record: bool) {
        self.used.set(self.used.get() + used as u64);
        if is_record {
            self.delivered.set(self.used.get());
        }
    }

    /// The stream's read, in which zero is the end of one file. The stream is borrowed meanwhile, so
    /// events are left for later.
    pub(super) fn read(self: &Rc<Self>, buffer: &mut Vec<u8>) -> io::Result<usize> {
        let found = self.trail.borrow_mut().read(buffer);
        let len = if let Ok(Found::Bytes(len)) = found { len } else { 0 };
        if let Some(error) = self.read_trouble.news(found) {
            let follower = self.clone();
            self.port.then(move |io| follower.report(io, TailError::Read(error)));
        }
        if len > 0 || self.trail.borrow().is_over() {
            return Ok(len);
        }
        if let Some(on_idle) = self.on_idle.get() {
            self.port.then(move |io| on_idle(io, ()));
        }
        Err(ErrorKind::WouldBlock.into())
    }

    /// The last record of a file has been delivered.
    fn start_over(&self, io: &mut Io) {
        if let Some(error) = self.cut_short.take() {
            self.report(io, TailError::CutShort(error));
        }
        let Some(reset) = self.trail.borrow_mut().advance() else { return };
        self.used.set(0);
        self.delivered.set(0);
        self.port.wake(Ready::NONE);
        self.stream().inspect(|stream| stream.restart_input());
        self.on_reset.get().inspect(|on_reset| on_reset(io, reset));
    }

    fn report(&self, io: &mut Io, error: TailError) {
        match self.on_error.get() {
            Some(on_error) => on_error(io, error),
            None => io.warn(format_args!("{}: {error}", self.name)),
        }
    }

    pub(super) fn close(&self) {
        if !self.is_closed.replace(true) {
            self.trail.borrow_mut().clear();
            self.stream().inspect(|stream| stream.abort());
            self.port.release();
            self.port.then(|io| io.close());
        }
    }
}

impl Source for Follower {
    fn ready(&self, io: &mut Io, _: Ready) {
        if io.is_shutting_down() {
            return;
        }
        let now = io.now();
        if now >= self.next_poll.get() {
            self.next_poll.set(now.saturating_add(self.interval));
        }
        let looked = self.trail.borrow_mut().look();
        let switch = self.trail.borrow_mut().plan_switch(now);
        io.set_deadline(switch.into_iter().chain([self.next_poll.get()]).min());
        self.stream().inspect(|stream| stream.port.wake(Ready::READ));
        if let Some(error) = self.open_trouble.news(looked) {
            self.report(io, TailError::Open(error));
        }
    }

    fn linger(&self, io: &mut Io, ending: Ending) {
        if matches!(ending, Ending::Orphaned | Ending::CutOff) {
            self.close();
            io.close();
        }
    }

    fn describe(&self) -> String {
        format!("follower of {}", self.name)
    }
}
