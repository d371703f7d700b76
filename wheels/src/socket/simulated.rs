//! The network of a simulated kernel.

use lenore_drivers::{Address, Memory, Waker};
use lenore_kernel::{Cx, Session};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::rc::{Rc, Weak};

const FIRST_FREE_PORT: u16 = 32768;
/// So many datagrams wait for a socket that does not read.
const MAILBOX_CAPACITY: usize = 1024;

/// One kernel's sockets.
#[derive(Default)]
pub(super) struct Network {
    listeners: Directory<Memory>,
    mailboxes: Directory<Letter>,
    ports_given: Cell<u16>,
}

/// What waits at an address. The address is free again once this is dropped.
pub(super) struct Inbox<T> {
    pub(super) address: Address,
    capacity: usize,
    waiting: RefCell<VecDeque<T>>,
    waker: RefCell<Option<Waker>>,
}

/// The connections that a listener has yet to accept.
pub(super) type Backlog = Inbox<Memory>;

/// A datagram and its sender.
type Letter = (Vec<u8>, Address);

impl<T> Inbox<T> {
    pub(super) fn take(&self) -> io::Result<T> {
        Ok(self.waiting.borrow_mut().pop_front().ok_or(ErrorKind::WouldBlock)?)
    }

    pub(super) fn set_waker(&self, waker: Waker) {
        self.waker.replace(Some(waker));
    }

    fn give(&self, item: T) -> io::Result<()> {
        if self.waiting.borrow().len() >= self.capacity {
            return Err(ErrorKind::WouldBlock.into());
        }
        self.waiting.borrow_mut().push_back(item);
        self.waker.borrow().iter().for_each(|wake| wake());
        Ok(())
    }
}

struct Directory<T>(RefCell<Vec<Weak<Inbox<T>>>>);

impl<T> Default for Directory<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T> Directory<T> {
    fn find(&self, wanted: &Address) -> Option<Rc<Inbox<T>>> {
        let answers = |inbox: &Rc<Inbox<T>>| match (inbox.address.inet(), wanted.inet()) {
            (Some(bound), Some(wanted))
                if bound.ip().is_unspecified() || wanted.ip().is_unspecified() =>
            {
                bound.port() == wanted.port()
            }
            _ => inbox.address == *wanted,
        };
        let mut inboxes = self.0.borrow_mut();
        inboxes.retain(|inbox| inbox.strong_count() > 0);
        inboxes.iter().filter_map(Weak::upgrade).find(answers)
    }

    fn add(&self, address: Address, capacity: usize) -> io::Result<Rc<Inbox<T>>> {
        if self.find(&address).is_some() {
            return Err(ErrorKind::AddrInUse.into());
        }
        let inbox =
            Rc::new(Inbox { address, capacity, waiting: RefCell::default(), waker: None.into() });
        self.0.borrow_mut().push(Rc::downgrade(&inbox));
        Ok(inbox)
    }
}

impl Network {
    /// The network of this kernel, if it is simulated.
    pub(super) fn of<S: Session>(cx: &mut Cx<S>) -> Option<Rc<Self>> {
        cx.is_simulated().then(|| cx.local())
    }

    fn free_port(&self) -> u16 {
        FIRST_FREE_PORT + self.ports_given.replace((self.ports_given.get() + 1) % FIRST_FREE_PORT)
    }

    fn with_real_port(&self, mut address: Address) -> Address {
        if let Address::Inet(inet) = &mut address
            && inet.port() == 0
        {
            inet.set_port(self.free_port());
        }
        address
    }

    pub(super) fn listen(&self, address: Address, backlog: Option<u32>) -> io::Result<Rc<Backlog>> {
        let capacity = backlog.map_or(usize::MAX, |backlog| backlog.max(1) as usize);
        self.listeners.add(self.with_real_port(address), capacity)
    }

    /// Gives `WouldBlock` while the server's backlog is full.
    pub(super) fn connect(&self, client: Option<Address>, server: &Address) -> io::Result<Memory> {
        let backlog = self.listeners.find(server).ok_or(ErrorKind::ConnectionRefused)?;
        let client = self.with_real_port(client.unwrap_or_else(|| origin_for(server)));
        let (mut near, mut far) = Memory::pair();
        near.set_addresses(client.clone(), server.clone());
        far.set_addresses(server.clone(), client);
        backlog.give(far).map(|()| near)
    }

    pub(super) fn open_mailbox(
        self: &Rc<Self>,
        local: Option<Address>,
        peer: Option<Address>,
    ) -> io::Result<Mailbox> {
        let address = match (local, &peer) {
            (Some(local), _) => local,
            (None, Some(peer @ Address::Inet(_))) => origin_for(peer),
            (None, _) => Address::Unix(format!("\0{}", self.free_port()).into()),
        };
        let inbox = self.mailboxes.add(self.with_real_port(address), MAILBOX_CAPACITY)?;
        Ok(Mailbox { network: self.clone(), inbox, peer })
    }
}

/// A datagram socket.
pub(super) struct Mailbox {
    network: Rc<Network>,
    pub(super) inbox: Rc<Inbox<Letter>>,
    peer: Option<Address>,
}

impl Mailbox {
    pub(super) fn receive(&self, buffer: &mut Vec<u8>) -> io::Result<Address> {
        loop {
            let (bytes, from) = self.inbox.take()?;
            if self.peer.as_ref().is_none_or(|peer| *peer == from) {
                buffer.extend_from_slice(&bytes);
                return Ok(from);
            }
        }
    }

    /// As with the OS, UDP loses what finds no room or no receiver, and a Unix socket does not.
    pub(super) fn send(&self, bytes: &[u8], to: Option<&Address>) -> io::Result<()> {
        let to = to.or(self.peer.as_ref()).ok_or(ErrorKind::NotConnected)?;
        let mut from = self.inbox.address.clone();
        if let (Address::Inet(from), Some(origin)) = (&mut from, origin_for(to).inet())
            && from.ip().is_unspecified()
        {
            from.set_ip(origin.ip());
        }
        let receiver = self.network.mailboxes.find(to).ok_or(ErrorKind::ConnectionRefused.into());
        let result = receiver.and_then(|inbox| inbox.give((bytes.into(), from)));
        if to.inet().is_some() { Ok(()) } else { result }
    }
}

/// Where a socket that was not bound talks to `peer` from.
fn origin_for(peer: &Address) -> Address {
    match peer.inet().map(|inet| inet.ip()) {
        Some(IpAddr::V4(_)) => Address::Inet((Ipv4Addr::LOCALHOST, 0).into()),
        Some(IpAddr::V6(_)) => Address::Inet((Ipv6Addr::LOCALHOST, 0).into()),
        None => Address::Unix("".into()),
    }
}
