//! The source behind a datagram wheel. `state` is never borrowed while a handler runs.

use super::DatagramError;
use super::link::Link;
use crate::SocketFactory;
use crate::SocketStep::{Connect, Resolve};
use crate::socket::error::Fault;
use crate::socket::factory::first_usable;
use crate::socket::lookup::Lookup;
use lenore_drivers::{Address, DatagramQueue};
use lenore_kernel::source::{Ending, Io, Port, Ready, Source};
use std::cell::RefCell;
use std::io::ErrorKind;
use std::mem::{replace, take};
use std::rc::Rc;
use std::time::Duration;

/// The most datagrams that one wheel delivers in a turn.
const DATAGRAMS_PER_TURN: usize = 64;
const FIRST_RETRY: Duration = Duration::from_millis(1);
const RAREST_RETRY: Duration = Duration::from_millis(100);

pub(super) type OnDatagram = Box<dyn Fn(&mut Io, &[u8], &Address)>;
type OnError = Rc<dyn Fn(&mut Io, DatagramError)>;

pub(super) struct Exchange {
    pub(super) port: Port,
    pub(super) state: RefCell<State>,
    name: String,
    handler: OnDatagram,
}

pub(super) struct State {
    pub(super) link: Option<Link>,
    pub(super) pending: Option<Pending>,
    pub(super) queue: DatagramQueue,
    pub(super) on_error: Option<OnError>,
    pub(super) size_limit: usize,
    pub(super) queue_limit: usize,
    pub(super) is_paused: bool,
    pub(super) is_open: bool,
    /// They wait for the next poll, so a handler that answers each with a bad send starves nobody.
    errors: Vec<DatagramError>,
    /// The poller reports edges, so we remember until receiving would block.
    is_readable: bool,
    is_woken: bool,
    waits_for_room: bool,
    /// When the queue last moved, if it holds anything.
    stuck_since: Option<Duration>,
}

/// A peer whose name is being looked up.
pub(super) struct Pending {
    pub(super) lookup: Lookup,
    pub(super) factory: SocketFactory,
    pub(super) deadline: Option<Duration>,
}

impl Exchange {
    pub(super) fn new(port: Port, name: String, link: Option<Link>, handler: OnDatagram) -> Self {
        let state = State {
            link,
            pending: None,
            queue: DatagramQueue::default(),
            on_error: None,
            size_limit: u16::MAX.into(),
            queue_limit: 1 << 20,
            is_paused: false,
            is_open: true,
            errors: Vec::new(),
            is_readable: false,
            is_woken: false,
            waits_for_room: false,
            stuck_since: None,
        };
        Self { port, state: RefCell::new(state), name, handler }
    }

    pub(super) fn send(&self, bytes: &[u8], to: Option<&Address>) {
        let state = &mut *self.state.borrow_mut();
        if !state.is_open {
            return;
        }
        let link = state.link.as_ref().filter(|_| !state.queue.is_blocked(to));
        let is_done = link.is_some_and(|link| try_send(link, bytes, to, &mut state.errors));
        if !is_done && !state.queue.push(bytes, to, state.queue_limit) {
            state.note_dropped(1);
        }
        if (!is_done || !state.errors.is_empty()) && !replace(&mut state.is_woken, true) {
            self.port.wake(Ready::NONE);
        }
    }

    /// What is queued is still sent. With nothing queued, the address is free at once.
    pub(super) fn close(&self) {
        let state = &mut *self.state.borrow_mut();
        if replace(&mut state.is_open, false) {
            state.stuck_since = None;
            if state.queue.is_empty() {
                self.shut(state);
            }
            self.port.release();
            self.port.wake(Ready::NONE);
        }
    }

    fn shut(&self, state: &mut State) {
        (state.is_open, state.pending) = (false, None);
        state.link.take().into_iter().for_each(|link| link.close(&self.port));
    }

    fn finish(&self, io: &mut Io) {
        let state = &mut *self.state.borrow_mut();
        if let lost @ 1.. = take(&mut state.queue).len() {
            io.cut_off(format_args!("{lost} datagrams from the {}", self.describe()));
        }
        for error in take(&mut state.errors) {
            self.warn(io, &error);
        }
        self.shut(state);
        self.port.then(|io| io.close());
    }

    /// Makes the socket once the peer's addresses are known.
    fn follow_lookup(&self, io: &mut Io) -> Result<(), Fault> {
        let state = &mut *self.state.borrow_mut();
        let Some(Pending { lookup, factory, deadline }) = &mut state.pending else { return Ok(()) };
        let deadline = *deadline.get_or_insert(io.now().saturating_add(factory.connect_timeout));
        if let Some(found) = lookup.take() {
            let link = first_usable(found?, |peer| Link::connect(factory, None, peer))?;
            (state.link, state.pending) = (Some(link.attach(&self.port)?), None);
        } else if io.now() >= deadline {
            return Err(Fault::timed_out(Resolve, factory.connect_timeout));
        }
        Ok(())
    }

    fn receive(&self, io: &mut Io) {
        let mut buffer = self.port.take_read_buffer();
        for _ in 0..if io.is_backlogged() { 0 } else { DATAGRAMS_PER_TURN } {
            let mut state = self.state.borrow_mut();
            let Some(link) = state.link.as_ref().filter(|_| state.wants_input(io)) else { break };
            // One byte more than the limit tells a datagram that was cut short from one that fits.
            let limit = state.size_limit;
            buffer.clear();
            buffer.reserve(limit + 1);
            let result = link.receive(&mut buffer);
            state.is_readable =
                !result.as_ref().is_err_and(|it| it.kind() == ErrorKind::WouldBlock);
            drop(state);
            match result {
                Ok(from) if buffer.len() > limit => {
                    self.report(io, DatagramError::TooLong { from, limit })
                }
                Ok(from) => (self.handler)(io, &buffer, &from),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) => self.report(io, DatagramError::Receive(error)),
            }
        }
        self.port.give_read_buffer(buffer);
        if self.state.borrow().wants_input(io) {
            self.port.wake(Ready::NONE);
        }
    }

    fn send_queued(&self, io: &mut Io) {
        let state = &mut *self.state.borrow_mut();
        state.is_woken = false;
        let State { link, queue, errors, .. } = state;
        let before = queue.len();
        if let Some(link) = link {
            queue.drain(|bytes, to| try_send(link, bytes, to, errors));
            let wanted = queue.can_be_polled_for();
            if replace(&mut state.waits_for_room, wanted) != wanted {
                link.wait_for_room(&self.port, wanted);
            }
        }
        let since = state.stuck_since.filter(|_| queue.len() == before);
        state.stuck_since = (!queue.is_empty()).then(|| since.unwrap_or_else(|| io.now()));
        io.set_buffered(queue.size());
    }

    /// Sets the time of the next try, or ends a wheel that has closed.
    fn plan(&self, io: &mut Io) {
        let state = self.state.borrow();
        let stuck_for = state.stuck_since.map(|since| io.now() - since);
        let has_given_up = stuck_for.is_some_and(|time| time >= self.port.limits().grace);
        if !state.is_open && (state.queue.is_empty() || has_given_up) {
            drop(state);
            return self.finish(io);
        }
        let retry = stuck_for.map(|time| io.now() + time.clamp(FIRST_RETRY, RAREST_RETRY));
        let lookup = state.pending.as_ref().and_then(|pending| pending.deadline);
        io.set_deadline(retry.into_iter().chain(lookup).min());
    }

    fn report(&self, io: &mut Io, error: DatagramError) {
        let on_error = self.state.borrow().on_error.clone();
        match on_error.filter(|_| io.session().is_some()) {
            Some(handler) => handler(io, error),
            None => self.warn(io, &error),
        }
    }

    fn warn(&self, io: &mut Io, error: &DatagramError) {
        io.warn(format_args!("on the {}: {error}", self.describe()));
    }
}

impl State {
    fn wants_input(&self, io: &Io) -> bool {
        self.is_readable && self.is_open && !self.is_paused && !io.is_shutting_down()
    }

    fn note_dropped(&mut self, count: usize) {
        match self.errors.last_mut() {
            Some(DatagramError::QueueFull { dropped }) => *dropped += count,
            _ => self.errors.push(DatagramError::QueueFull { dropped: count }),
        }
    }
}

/// Says whether the datagram is dealt with: sent, or given up with an error.
fn try_send(
    link: &Link,
    bytes: &[u8],
    to: Option<&Address>,
    errors: &mut Vec<DatagramError>,
) -> bool {
    let mut result = link.send(bytes, to);
    // UDP reports the fate of an earlier datagram here, in place of sending this one.
    if link.address.inet().is_some()
        && result.as_ref().is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused)
    {
        errors.extend(replace(&mut result, link.send(bytes, to)).err().map(DatagramError::Receive));
    }
    match result {
        Ok(()) => {}
        Err(error) if error.kind() == ErrorKind::WouldBlock => return false,
        Err(cause) => errors.push(DatagramError::Send { to: to.cloned(), cause }),
    }
    true
}

impl Source for Exchange {
    fn ready(&self, io: &mut Io, ready: Ready) {
        self.state.borrow_mut().is_readable |= ready.has(Ready::READ);
        if let Err(fault) = self.follow_lookup(io) {
            self.shut(&mut self.state.borrow_mut());
            self.report(io, DatagramError::Connect(fault.towards(Connect, &self.name)));
            return self.finish(io);
        }
        self.receive(io);
        self.send_queued(io);
        let errors = take(&mut self.state.borrow_mut().errors);
        errors.into_iter().for_each(|error| self.report(io, error));
        self.plan(io);
    }

    fn linger(&self, io: &mut Io, ending: Ending) {
        match ending {
            Ending::Orphaned => self.close(),
            Ending::CutOff => self.finish(io),
            Ending::OverBudget => {
                let state = &mut *self.state.borrow_mut();
                if let dropped @ 1.. = take(&mut state.queue).len() {
                    state.note_dropped(dropped);
                }
                io.set_buffered(0);
                self.port.wake(Ready::NONE);
            }
            _ => {}
        }
    }

    fn describe(&self) -> String {
        format!("datagram socket for {}", self.name)
    }
}
