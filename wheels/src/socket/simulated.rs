//! The network of a simulated kernel, and a client for tests.

use lenore_drivers::{Address, Driver, Memory, Waker};
use lenore_filters::Put;
use lenore_kernel::Kernel;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddr};
use std::rc::{Rc, Weak};
use std::time::Duration;

const FIRST_FREE_PORT: u16 = 32768;

/// One kernel's listeners.
#[derive(Default)]
pub(super) struct Network {
    listeners: RefCell<Vec<(Address, Weak<Backlog>)>>,
    ports_given: Cell<u16>,
}

/// The connections that a simulated listener has yet to accept.
#[derive(Default)]
pub(super) struct Backlog {
    waiting: RefCell<VecDeque<Memory>>,
    waker: RefCell<Option<Waker>>,
}

impl Backlog {
    pub(super) fn accept(&self) -> io::Result<Memory> {
        Ok(self.waiting.borrow_mut().pop_front().ok_or(ErrorKind::WouldBlock)?)
    }

    pub(super) fn set_waker(&self, waker: Waker) {
        self.waker.replace(Some(waker));
    }
}

impl Network {
    fn free_port(&self) -> u16 {
        FIRST_FREE_PORT + self.ports_given.replace((self.ports_given.get() + 1) % FIRST_FREE_PORT)
    }

    fn find(&self, wanted: &Address) -> Option<Rc<Backlog>> {
        let answers = |address: &Address| match (address.inet(), wanted.inet()) {
            (Some(bound), Some(wanted)) if bound.ip().is_unspecified() => {
                bound.port() == wanted.port()
            }
            _ => address == wanted,
        };
        let mut listeners = self.listeners.borrow_mut();
        listeners.retain(|(_, backlog)| backlog.strong_count() > 0);
        listeners.iter().find(|(address, _)| answers(address))?.1.upgrade()
    }

    /// Listens until the backlog is dropped. Returns the address with its real port.
    pub(super) fn listen(&self, mut address: Address) -> io::Result<(Address, Rc<Backlog>)> {
        if let Address::Inet(inet) = &mut address
            && inet.port() == 0
        {
            inet.set_port(self.free_port());
        }
        if self.find(&address).is_some() {
            return Err(ErrorKind::AddrInUse.into());
        }
        let backlog = Rc::default();
        self.listeners.borrow_mut().push((address.clone(), Rc::downgrade(&backlog)));
        Ok((address, backlog))
    }

    pub(super) fn connect(&self, server: &Address) -> io::Result<Memory> {
        let backlog = self.find(server).ok_or(ErrorKind::ConnectionRefused)?;
        let client = Address::Inet(SocketAddr::from((Ipv4Addr::LOCALHOST, self.free_port())));
        let (mut near, mut far) = Memory::pair();
        near.set_addresses(client.clone(), server.clone());
        far.set_addresses(server.clone(), client);
        backlog.waiting.borrow_mut().push_back(far);
        backlog.waker.borrow().iter().for_each(|wake| wake());
        Ok(near)
    }
}

/// A client of a server that runs in a [simulated](Kernel::simulated) kernel.
///
/// Methods that take the kernel run it until it has nothing left to do, without moving its clock.
/// Dropping the client closes its connection.
#[derive(Debug)]
pub struct TestClient {
    end: Memory,
    is_closed: bool,
}

impl TestClient {
    /// Connects to the address that the server gave to its listener.
    pub fn connect(kernel: &mut Kernel, address: &str) -> io::Result<Self> {
        let end = kernel.local::<Network>().connect(&super::parse(address)?)?;
        settle(kernel);
        Ok(Self { end, is_closed: false })
    }

    /// Sends text or bytes as they are. It fails with [`WouldBlock`](ErrorKind::WouldBlock) if the
    /// server stops reading, and with [`BrokenPipe`](ErrorKind::BrokenPipe) once it has closed.
    pub fn send(&mut self, kernel: &mut Kernel, item: impl Put) -> io::Result<()> {
        let mut bytes = Vec::new();
        item.item().write_to(&mut bytes).map_err(io::Error::other)?;
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            rest = &rest[self.end.write(rest)?..];
            settle(kernel);
        }
        Ok(())
    }

    /// All that the server has sent, or sends without its clock moving, as text.
    pub fn receive(&mut self, kernel: &mut Kernel) -> String {
        String::from_utf8_lossy(&self.receive_bytes(kernel)).into()
    }

    /// Like [`receive`](Self::receive), as bytes.
    pub fn receive_bytes(&mut self, kernel: &mut Kernel) -> Vec<u8> {
        let mut bytes = Vec::new();
        loop {
            settle(kernel);
            bytes.reserve(self.end.readable_len().unwrap_or(0));
            match self.end.read(&mut bytes) {
                Ok(1..) => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => return bytes,
                Ok(0) | Err(_) => {
                    self.is_closed = true;
                    return bytes;
                }
            }
        }
    }

    /// Whether receiving has met the end of the server's output.
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Ends what this client sends. It can still receive.
    pub fn shutdown_output(&mut self) -> io::Result<()> {
        self.end.shutdown()
    }

    /// Ends the connection with a reset, which the server sees as an error.
    pub fn reset(self) {
        self.end.reset();
    }
}

fn settle(kernel: &mut Kernel) {
    let _ = kernel.run_for(Duration::ZERO);
}
