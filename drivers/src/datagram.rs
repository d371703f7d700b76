//! Moving datagrams, and queueing those that must wait.

use crate::Address;
use crate::sysrw::SEND;
use rustix::buffer::spare_capacity;
use rustix::io::retry_on_intr;
use rustix::net::{self, RecvFlags, SocketAddrUnix};
use std::collections::{BTreeMap, VecDeque};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

/// What a queued datagram costs besides its bytes, so that empty ones cannot pile up for ever.
const OVERHEAD: usize = 64;

/// The driver for a UDP or Unix datagram socket. No method blocks: each gives
/// [`WouldBlock`](ErrorKind::WouldBlock) instead.
#[derive(Debug)]
pub struct SysDatagram(OwnedFd);

impl SysDatagram {
    /// Takes a datagram socket. It need not be non-blocking.
    pub fn new(socket: impl Into<OwnedFd>) -> Self {
        Self(socket.into())
    }

    /// Appends one datagram to `buffer`, and says who sent it. What does not fit into the buffer's
    /// spare capacity is lost.
    pub fn receive(&self, buffer: &mut Vec<u8>) -> io::Result<Address> {
        let (.., sender) =
            retry_on_intr(|| net::recvfrom(&self.0, spare_capacity(buffer), RecvFlags::DONTWAIT))?;
        Ok(sender.and_then(Address::from_raw).unwrap_or(Address::Unix(PathBuf::new())))
    }

    /// Sends one datagram, to the socket's peer unless `to` says otherwise.
    pub fn send(&self, bytes: &[u8], to: Option<&Address>) -> io::Result<()> {
        match to {
            None => retry_on_intr(|| net::send(&self.0, bytes, SEND))?,
            Some(Address::Inet(to)) => retry_on_intr(|| net::sendto(&self.0, bytes, SEND, to))?,
            Some(Address::Unix(path)) => {
                let to = unix_address(path)?;
                retry_on_intr(|| net::sendto(&self.0, bytes, SEND, &to))?
            }
        };
        Ok(())
    }
}

fn unix_address(path: &Path) -> io::Result<SocketAddrUnix> {
    match path.as_os_str().as_encoded_bytes() {
        [] => Err(io::Error::new(ErrorKind::AddrNotAvailable, "the peer's socket has no name")),
        #[cfg(target_os = "linux")]
        [0, name @ ..] => Ok(SocketAddrUnix::new_abstract_name(name)?),
        _ => Ok(SocketAddrUnix::new(path)?),
    }
}

impl AsFd for SysDatagram {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Datagrams that wait to be sent, in order for each receiver.
///
/// A Unix socket can block for one receiver and not for another, so each of those has a lane of
/// its own.
#[derive(Debug, Default)]
pub struct DatagramQueue {
    lanes: BTreeMap<Option<PathBuf>, Lane>,
    len: usize,
    size: usize,
}

type Lane = VecDeque<(Option<Address>, Box<[u8]>)>;

fn lane_of(to: Option<&Address>) -> Option<PathBuf> {
    match to? {
        Address::Unix(path) => Some(path.clone()),
        Address::Inet(_) => None,
    }
}

impl DatagramQueue {
    /// How many datagrams wait.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether none does.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// About how many bytes of memory they take.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Whether a datagram for `to` would have to wait behind others.
    pub fn is_blocked(&self, to: Option<&Address>) -> bool {
        !self.is_empty() && self.lanes.contains_key(&lane_of(to))
    }

    /// Whether a poller can tell when to try again. It cannot for a Unix receiver that the socket is
    /// not connected to.
    pub fn can_be_polled_for(&self) -> bool {
        !self.is_empty() && self.lanes.keys().all(Option::is_none)
    }

    /// Adds a datagram if that keeps [`size`](Self::size) within `limit`, and says whether it did.
    pub fn push(&mut self, bytes: &[u8], to: Option<&Address>, limit: usize) -> bool {
        let size = self.size + bytes.len() + OVERHEAD;
        if size <= limit {
            self.lanes.entry(lane_of(to)).or_default().push_back((to.cloned(), bytes.into()));
            (self.len, self.size) = (self.len + 1, size);
        }
        size <= limit
    }

    /// Offers each lane's datagrams to `send`, until it says that one must go on waiting.
    pub fn drain(&mut self, mut send: impl FnMut(&[u8], Option<&Address>) -> bool) {
        self.lanes.retain(|_, lane| {
            while let Some((to, bytes)) = lane.front()
                && send(bytes, to.as_ref())
            {
                (self.len, self.size) = (self.len - 1, self.size - bytes.len() - OVERHEAD);
                lane.pop_front();
            }
            !lane.is_empty()
        });
    }
}
