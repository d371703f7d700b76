//! The other end of a connection. It runs the kernel while it waits.

use super::{KIB, Rig};
use socket2::{Domain, SockRef, Socket, Type};
use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

pub(crate) struct Peer {
    pub(crate) socket: TcpStream,
    pub(crate) received: Vec<u8>,
}

/// A connection for which the OS buffers well under a megabyte of our output.
pub(crate) fn tcp_pair() -> (TcpStream, Peer) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let peer = Peer::connect(listener.local_addr().unwrap());
    let ours = listener.accept().unwrap().0;
    ours.set_nodelay(true).unwrap();
    SockRef::from(&ours).set_send_buffer_size(128 * KIB).unwrap();
    (ours, peer)
}

impl Peer {
    pub(crate) fn connect(address: SocketAddr) -> Self {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        socket.set_recv_buffer_size(128 * KIB).unwrap();
        socket.set_tcp_nodelay(true).unwrap();
        socket.connect(&address.into()).unwrap();
        socket.set_nonblocking(true).unwrap();
        Self { socket: socket.into(), received: Vec::new() }
    }

    /// Sends what is small enough to need no waiting.
    #[track_caller]
    pub(crate) fn send(&self, bytes: impl AsRef<[u8]>) {
        (&self.socket).write_all(bytes.as_ref()).unwrap();
    }

    /// Sends what fits, and says how much.
    #[track_caller]
    pub(crate) fn offer(&self, bytes: &[u8]) -> usize {
        match (&self.socket).write(bytes) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
            result => result.unwrap(),
        }
    }

    pub(crate) fn finish(&self) {
        self.socket.shutdown(Shutdown::Write).unwrap();
    }

    pub(crate) fn reset(self) {
        SockRef::from(&self.socket).set_linger(Some(Duration::ZERO)).unwrap();
    }

    /// Takes at most `limit` of the bytes that have come, and says whether the input has ended.
    #[track_caller]
    pub(crate) fn sip(&mut self, limit: usize) -> bool {
        match (&self.socket).take(limit as u64).read_to_end(&mut self.received) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => false,
            result => result.unwrap() < limit,
        }
    }

    /// Waits for so many bytes, and takes all that have come.
    #[track_caller]
    pub(crate) fn read(&mut self, rig: &mut Rig, len: usize) -> Vec<u8> {
        rig.until("the bytes have come", |_| self.sip(usize::MAX) || self.received.len() >= len);
        std::mem::take(&mut self.received)
    }

    #[track_caller]
    pub(crate) fn expect(&mut self, rig: &mut Rig, text: &str) {
        assert_eq!(String::from_utf8_lossy(&self.read(rig, text.len())), text);
    }

    /// Everything up to a clean end of the connection.
    #[track_caller]
    pub(crate) fn rest(&mut self, rig: &mut Rig) -> Vec<u8> {
        self.read(rig, usize::MAX)
    }
}
