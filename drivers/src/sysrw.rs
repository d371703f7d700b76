//! Plain reads and writes on descriptors.

use crate::{Address, Descriptors, Driver, sys};
use rustix::buffer::spare_capacity;
use rustix::io::{Errno, ioctl_fionbio, ioctl_fionread, retry_on_intr};
use rustix::net::{self, RecvFlags, SendFlags, Shutdown};
use std::io;
use std::os::fd::{AsFd, OwnedFd};

#[cfg(not(target_vendor = "apple"))]
pub(crate) const SEND: SendFlags = SendFlags::DONTWAIT.union(SendFlags::NOSIGNAL);
#[cfg(target_vendor = "apple")]
pub(crate) const SEND: SendFlags = SendFlags::DONTWAIT;

/// The driver for a stream socket, or for a pair of descriptors such as pipes.
#[derive(Debug)]
pub struct SysRW(Ends);

#[derive(Debug)]
enum Ends {
    Socket(OwnedFd),
    Pair { input: Option<OwnedFd>, output: Option<OwnedFd> },
}

impl SysRW {
    /// Takes a connected stream socket. It need not be non-blocking.
    pub fn socket(socket: impl Into<OwnedFd>) -> Self {
        Self(Ends::Socket(socket.into()))
    }

    /// Takes a descriptor to read, one to write, or both, and makes them non-blocking. Other
    /// processes that share them would notice that.
    pub fn pair(input: Option<OwnedFd>, output: Option<OwnedFd>) -> io::Result<Self> {
        input.iter().chain(&output).try_for_each(|fd| ioctl_fionbio(fd, true))?;
        if output.is_some() {
            sys::ignore_sigpipe();
        }
        Ok(Self::pair_as_is(input, output))
    }

    pub(crate) fn pair_as_is(input: Option<OwnedFd>, output: Option<OwnedFd>) -> Self {
        Self(Ends::Pair { input, output })
    }

    fn as_socket(&self) -> Option<&OwnedFd> {
        match &self.0 {
            Ends::Socket(socket) => Some(socket),
            Ends::Pair { .. } => None,
        }
    }
}

impl Driver for SysRW {
    #[inline]
    fn read(&mut self, buffer: &mut Vec<u8>) -> io::Result<usize> {
        Ok(retry_on_intr(|| match &self.0 {
            Ends::Socket(socket) => {
                net::recv(socket, spare_capacity(buffer), RecvFlags::DONTWAIT).map(|(len, _)| len)
            }
            Ends::Pair { input: Some(input), .. } => {
                rustix::io::read(input, spare_capacity(buffer))
            }
            Ends::Pair { input: None, .. } => Ok(0),
        })?)
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(retry_on_intr(|| match &self.0 {
            Ends::Socket(socket) => net::send(socket, bytes, SEND),
            Ends::Pair { output: Some(output), .. } => rustix::io::write(output, bytes),
            Ends::Pair { output: None, .. } => Err(Errno::BADF),
        })?)
    }

    fn shutdown(&mut self) -> io::Result<()> {
        match &mut self.0 {
            Ends::Socket(socket) => net::shutdown(socket, Shutdown::Write)?,
            Ends::Pair { output, .. } => *output = None,
        }
        Ok(())
    }

    fn descriptors(&self) -> Descriptors<'_> {
        let (input, output) = match &self.0 {
            Ends::Socket(socket) => (Some(socket), Some(socket)),
            Ends::Pair { input, output } => (input.as_ref(), output.as_ref()),
        };
        Descriptors { input: input.map(AsFd::as_fd), output: output.map(AsFd::as_fd) }
    }

    /// Not for a pair, which may be a terminal or a file.
    #[inline]
    fn short_read_drains(&self) -> bool {
        self.is_connection()
    }

    #[inline]
    fn is_connection(&self) -> bool {
        self.as_socket().is_some()
    }

    fn readable_len(&self) -> Option<usize> {
        ioctl_fionread(self.descriptors().input?).ok()?.try_into().ok()
    }

    fn undelivered_len(&self) -> Option<usize> {
        sys::send_queue_len(self.as_socket()?.as_fd())
    }

    fn local_address(&self) -> Option<Address> {
        Address::from_raw(net::getsockname(self.as_socket()?).ok()?)
    }

    fn peer_address(&self) -> Option<Address> {
        Address::from_raw(net::getpeername(self.as_socket()?).ok()??)
    }
}
