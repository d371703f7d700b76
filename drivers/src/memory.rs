//! Connections in memory, for simulated kernels.

use crate::{Address, Conn, Descriptors, Driver, Waker};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt;
use std::io::{self, ErrorKind};
use std::rc::Rc;

/// One end of a connection in memory. It behaves like a TCP socket: it has a bounded buffer, can be
/// half-closed or reset, and fails to write once the other end is dropped.
pub struct Memory {
    incoming: Rc<RefCell<Lane>>,
    outgoing: Rc<RefCell<Lane>>,
    addresses: Option<(Address, Address)>,
}

/// One direction.
#[derive(Default)]
struct Lane {
    bytes: VecDeque<u8>,
    capacity: usize,
    is_ended: bool,
    is_reset: bool,
    has_no_reader: bool,
    wake_reader: Option<Waker>,
    wake_writer: Option<Waker>,
}

fn wake(waker: &Option<Waker>) {
    waker.iter().for_each(|wake| wake());
}

impl Memory {
    /// Two connected ends, with room for 256 KiB each way.
    pub fn pair() -> (Self, Self) {
        Self::with_capacity(256 << 10)
    }

    /// Two connected ends, with room for so many bytes each way. Little room makes for short reads
    /// and writes.
    pub fn with_capacity(capacity: usize) -> (Self, Self) {
        let lane = || Rc::new(RefCell::new(Lane { capacity: capacity.max(1), ..Lane::default() }));
        let (there, back) = (lane(), lane());
        let near = Self { incoming: back.clone(), outgoing: there.clone(), addresses: None };
        (near, Self { incoming: there, outgoing: back, addresses: None })
    }

    /// Sets the addresses that this end reports.
    pub fn set_addresses(&mut self, local: Address, peer: Address) {
        self.addresses = Some((local, peer));
    }

    /// Drops this end so that the other reads an error, not an end of input.
    pub fn reset(self) {
        self.outgoing.borrow_mut().is_reset = true;
    }
}

impl Driver for Memory {
    fn read(&mut self, buffer: &mut Vec<u8>) -> io::Result<usize> {
        let mut lane = self.incoming.borrow_mut();
        match lane.bytes.len() {
            0 if lane.is_reset => Err(ErrorKind::ConnectionReset.into()),
            0 if lane.is_ended => Ok(0),
            0 => Err(ErrorKind::WouldBlock.into()),
            waiting => {
                buffer.reserve(1);
                let len = waiting.min(buffer.capacity() - buffer.len());
                buffer.extend(lane.bytes.drain(..len));
                wake(&lane.wake_writer);
                Ok(len)
            }
        }
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut lane = self.outgoing.borrow_mut();
        match lane.capacity - lane.bytes.len() {
            _ if lane.has_no_reader || lane.is_ended => Err(ErrorKind::BrokenPipe.into()),
            0 => Err(ErrorKind::WouldBlock.into()),
            room => {
                let bytes = &bytes[..room.min(bytes.len())];
                lane.bytes.extend(bytes);
                wake(&lane.wake_reader);
                Ok(bytes.len())
            }
        }
    }

    fn shutdown(&mut self) -> io::Result<()> {
        let mut lane = self.outgoing.borrow_mut();
        lane.is_ended = true;
        wake(&lane.wake_reader);
        Ok(())
    }

    fn descriptors(&self) -> Descriptors<'_> {
        Descriptors::default()
    }

    fn set_waker(&mut self, waker: Waker) {
        self.incoming.borrow_mut().wake_reader = Some(waker.clone());
        self.outgoing.borrow_mut().wake_writer = Some(waker);
    }

    fn is_connection(&self) -> bool {
        true
    }

    fn readable_len(&self) -> Option<usize> {
        Some(self.incoming.borrow().bytes.len())
    }

    fn undelivered_len(&self) -> Option<usize> {
        Some(0)
    }

    fn local_address(&self) -> Option<Address> {
        self.addresses.clone().map(|(local, _)| local)
    }

    fn peer_address(&self) -> Option<Address> {
        self.addresses.clone().map(|(_, peer)| peer)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let (mut incoming, mut outgoing) = (self.incoming.borrow_mut(), self.outgoing.borrow_mut());
        (incoming.has_no_reader, incoming.wake_reader) = (true, None);
        (outgoing.is_ended, outgoing.wake_writer) = (true, None);
        wake(&incoming.wake_writer);
        wake(&outgoing.wake_reader);
    }
}

impl From<Memory> for Conn {
    fn from(end: Memory) -> Self {
        Self::new(end)
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Memory").field("addresses", &self.addresses).finish_non_exhaustive()
    }
}
