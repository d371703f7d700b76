//! Trying a host's addresses. Each gets a head start on the next, and goes on trying beside it, so
//! a silent address costs little and a slow one can still win (RFC 8305).

use super::SocketFactory;
use super::SocketStep::{Connect, Open};
use super::error::{During, Fault};
use super::simulated::Network;
use super::system::{Opened, is_connected};
use lenore_drivers::{Address, Conn, SysRW};
use lenore_kernel::Interest;
use lenore_kernel::source::Port;
use socket2::Type;
use std::collections::VecDeque;
use std::io::ErrorKind;
use std::os::fd::AsFd;
use std::rc::Rc;
use std::time::Duration;

const HEAD_START: Duration = Duration::from_millis(250);
/// No event says that a full backlog has room again.
const RETRY: Duration = Duration::from_millis(20);

pub(super) struct Race {
    port: Port,
    factory: SocketFactory,
    network: Option<Rc<Network>>,
    untried: VecDeque<Address>,
    running: Vec<Opened>,
    next_start: Duration,
    fault: Option<Fault>,
}

impl Race {
    pub(super) fn new(port: Port, factory: SocketFactory, network: Option<Rc<Network>>) -> Self {
        let (untried, running) = (VecDeque::new(), Vec::new());
        Self { port, factory, network, untried, running, next_start: Duration::ZERO, fault: None }
    }

    /// The families take turns, since one that is broken is usually so for all its addresses.
    pub(super) fn enter(&mut self, addresses: Vec<Address>) {
        let is_v6 = |address: &Address| address.inet().is_some_and(|inet| inet.is_ipv6());
        let preferred = addresses.first().is_some_and(is_v6);
        let (first, second): (Vec<_>, _) =
            addresses.into_iter().partition(|it| is_v6(it) == preferred);
        let mut second = second.into_iter();
        for address in first {
            self.untried.push_back(address);
            self.untried.extend(second.next());
        }
        self.untried.extend(second);
    }

    /// When [`advance`](Self::advance) is due, if no socket has news before.
    pub(super) fn next_start(&self) -> Option<Duration> {
        (!self.untried.is_empty()).then_some(self.next_start)
    }

    /// The result, once there is one.
    pub(super) fn advance(
        &mut self,
        now: Duration,
        deadline: Duration,
    ) -> Option<Result<Conn, Fault>> {
        if let Some(conn) = self.find_winner() {
            return Some(Ok(conn));
        }
        while now >= self.next_start
            && let Some(address) = self.untried.pop_front()
        {
            let share = deadline.saturating_sub(now) / (self.untried.len() as u32 + 1);
            match self.start(&address) {
                Ok(Some(conn)) => return Some(Ok(conn)),
                Ok(None) => self.next_start = now + share.min(HEAD_START),
                Err(fault) if fault.cause.kind() == ErrorKind::WouldBlock => {
                    self.untried.push_back(address);
                    self.next_start = now + RETRY;
                }
                Err(fault) => self.note(fault),
            }
        }
        self.fault.take_if(|_| self.running.is_empty() && self.untried.is_empty()).map(Err)
    }

    fn start(&mut self, address: &Address) -> Result<Option<Conn>, Fault> {
        if let Some(network) = &self.network {
            return Ok(Some(
                network.connect(self.factory.local()?, address).during(Connect)?.into(),
            ));
        }
        let opened = self.factory.open_connecting(address, Type::STREAM)?;
        self.port.register(opened.socket.as_fd(), Interest::Write).during(Open)?;
        self.running.push(opened);
        Ok(None)
    }

    fn find_winner(&mut self) -> Option<Conn> {
        loop {
            let states = self.running.iter().map(|opened| is_connected(&opened.socket));
            let (index, state) =
                states.enumerate().find(|(_, state)| !matches!(state, Ok(false)))?;
            let opened = self.running.remove(index);
            self.port.deregister(opened.socket.as_fd());
            match state {
                Ok(_) => return Some(SysRW::socket(opened.socket).into()),
                Err(cause) => self.note(Fault::new(Connect, cause)),
            }
        }
    }

    /// Keeps the first fault that says something of the peer, and lets the next address start.
    fn note(&mut self, fault: Fault) {
        if self.fault.as_ref().is_none_or(Fault::is_unusable_address) {
            self.fault = Some(fault);
        }
        self.next_start = Duration::ZERO;
    }
}

impl Drop for Race {
    fn drop(&mut self) {
        self.running.iter().for_each(|opened| self.port.deregister(opened.socket.as_fd()));
    }
}
