//! What can go wrong with a datagram.

use crate::SocketError;
use lenore_drivers::Address;
use std::error::Error;
use std::{fmt, io};

/// What a [`Datagram`](crate::Datagram) wheel could not do. It stays open after each but `Connect`.
#[derive(Debug)]
#[non_exhaustive]
pub enum DatagramError {
    /// A datagram over the size limit came. No part of it is delivered.
    TooLong {
        /// Who sent it.
        from: Address,
        /// The limit, in bytes.
        limit: usize,
    },
    /// Receiving failed. `ConnectionRefused` means that an earlier datagram found nobody.
    Receive(io::Error),
    /// One datagram could not be sent.
    Send {
        /// Where it was to go, unless that is the wheel's peer.
        to: Option<Address>,
        /// Why not.
        cause: io::Error,
    },
    /// Datagrams were dropped, because they had to wait and there was no room for them.
    QueueFull {
        /// How many.
        dropped: usize,
    },
    /// The peer's name led to no socket. The wheel has closed, and what was queued is lost.
    Connect(SocketError),
}

impl fmt::Display for DatagramError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLong { from, limit } => {
                write!(f, "a datagram from {from} is over {limit} bytes")
            }
            Self::Receive(cause) => write!(f, "cannot receive: {cause}"),
            Self::Send { to: Some(to), cause } => write!(f, "cannot send to {to}: {cause}"),
            Self::Send { to: None, cause } => write!(f, "cannot send: {cause}"),
            Self::QueueFull { dropped } => write!(f, "no room to queue {dropped} datagrams"),
            Self::Connect(error) => error.fmt(f),
        }
    }
}

impl Error for DatagramError {}
