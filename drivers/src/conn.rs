//! One type for every kind of connection.

use crate::{Driver, SysRW};
use std::fmt;
use std::net::TcpStream;
use std::ops::{Deref, DerefMut};
use std::os::fd::BorrowedFd;
use std::os::unix::net::UnixStream;

/// A byte stream of any kind: TCP, Unix, pipes, TLS or in memory. It derefs to its [`Driver`].
pub struct Conn(Kind);

enum Kind {
    /// The usual case needs no allocation.
    System(SysRW),
    Other(Box<dyn Driver>),
}

impl Conn {
    /// A connection whose bytes are moved by `driver`.
    pub fn new(driver: impl Driver) -> Self {
        Self(Kind::Other(Box::new(driver)))
    }

    /// The socket, if this is one with no other driver on top.
    pub fn bare_socket(&self) -> Option<BorrowedFd<'_>> {
        match &self.0 {
            Kind::System(driver) if driver.is_connection() => driver.descriptors().input,
            _ => None,
        }
    }
}

impl Deref for Conn {
    type Target = dyn Driver;

    #[inline]
    fn deref(&self) -> &dyn Driver {
        match &self.0 {
            Kind::System(driver) => driver,
            Kind::Other(driver) => &**driver,
        }
    }
}

impl DerefMut for Conn {
    #[inline]
    fn deref_mut(&mut self) -> &mut dyn Driver {
        match &mut self.0 {
            Kind::System(driver) => driver,
            Kind::Other(driver) => &mut **driver,
        }
    }
}

impl From<SysRW> for Conn {
    fn from(driver: SysRW) -> Self {
        Self(Kind::System(driver))
    }
}

impl From<TcpStream> for Conn {
    fn from(stream: TcpStream) -> Self {
        SysRW::socket(stream).into()
    }
}

impl From<UnixStream> for Conn {
    fn from(stream: UnixStream) -> Self {
        SysRW::socket(stream).into()
    }
}

impl fmt::Debug for Conn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Conn").field("peer", &self.peer_address()).finish_non_exhaustive()
    }
}
