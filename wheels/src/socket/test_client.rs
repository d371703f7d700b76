//! A client for the tests of a server.

use super::SocketStep;
use super::place::{Place, default_resolver};
use super::simulated::Network;
use lenore_drivers::{Driver, Memory};
use lenore_filters::Put;
use lenore_kernel::Kernel;
use std::io::{self, ErrorKind};
use std::time::Duration;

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
        let place = Place::parse(address, "tcp");
        let found = place.and_then(|place| place.resolve(&default_resolver(true)));
        let found = found.map_err(|fault| fault.towards(SocketStep::Connect, address))?;
        let end = kernel.local::<Network>().connect(None, &found[0])?;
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
