//! The OS's sockets, set up as a factory says.

use super::SocketFactory;
use super::SocketStep::{Bind, Configure, Connect, Listen, Open};
use super::error::{During, Fault};
use super::file::SocketFile;
use lenore_drivers::Address;
use socket2::{Domain, SockAddr, Socket, TcpKeepalive, Type};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

/// A socket that never blocks, and its file if it has made one.
pub(super) struct Opened {
    pub(super) file: Option<SocketFile>,
    pub(super) socket: Socket,
}

fn to_raw(address: &Address) -> io::Result<SockAddr> {
    match address {
        Address::Inet(inet) => Ok((*inet).into()),
        Address::Unix(path) => SockAddr::unix(path),
    }
}

fn domain_of(address: &Address) -> Domain {
    address.inet().map_or(Domain::UNIX, Domain::for_address)
}

impl Opened {
    pub(super) fn address(&self) -> Result<Address, Fault> {
        Address::of_socket(&self.socket).during(Open)
    }
}

impl SocketFactory {
    fn open(&self, domain: Domain, kind: Type) -> Result<Socket, Fault> {
        let protocol = self.protocol.filter(|_| domain != Domain::UNIX).map(Into::into);
        let socket = Socket::new(domain, kind, protocol).during(Open)?;
        if domain == Domain::IPV6 {
            socket.set_only_v6(self.only_v6).during(Configure)?;
        }
        if domain != Domain::UNIX && self.reuse_port {
            socket.set_reuse_port(true).during(Configure)?;
        }
        self.configure(&socket, domain, kind).during(Configure)?;
        Ok(socket)
    }

    /// The options that a bound socket can still be given. Accepted sockets inherit them.
    fn configure(&self, socket: &Socket, domain: Domain, kind: Type) -> io::Result<()> {
        socket.set_nonblocking(true)?;
        if domain != Domain::UNIX && kind == Type::STREAM {
            if self.no_delay {
                socket.set_tcp_nodelay(true)?;
            }
            if let Some(silence) = self.keepalive {
                let silence = silence.max(Duration::from_secs(1));
                socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(silence))?;
            }
        } else if domain != Domain::UNIX && self.broadcast {
            socket.set_broadcast(true)?;
        }
        self.prepare.as_ref().map_or(Ok(()), |prepare| prepare(socket.as_fd()))
    }

    pub(super) fn open_bound(&self, address: &Address, kind: Type) -> Result<Opened, Fault> {
        let socket = self.open(domain_of(address), kind)?;
        if let Some(path) = address.file() {
            return Ok(Opened {
                file: Some(SocketFile::bind(&socket, path, self.file_mode)?),
                socket,
            });
        }
        // With UDP this would let a second socket take the port's datagrams.
        if address.inet().is_some() && kind == Type::STREAM {
            socket.set_reuse_address(true).during(Configure)?;
        }
        to_raw(address).and_then(|raw| socket.bind(&raw)).during(Bind)?;
        Ok(Opened { file: None, socket })
    }

    pub(super) fn open_listening(&self, address: &Address) -> Result<Opened, Fault> {
        let opened = self.open_bound(address, Type::STREAM)?;
        self.start_listening(&opened.socket)?;
        Ok(opened)
    }

    fn start_listening(&self, socket: &Socket) -> Result<(), Fault> {
        // The OS lowers this to its own maximum.
        let backlog = self.backlog.and_then(|backlog| backlog.try_into().ok());
        socket.listen(backlog.unwrap_or(i32::MAX)).during(Listen)
    }

    /// Takes a socket that was made elsewhere. Its file, if it has one, is not ours to remove.
    pub(super) fn take_over(&self, socket: OwnedFd, kind: Type) -> Result<Opened, Fault> {
        let socket = Socket::from(socket);
        if socket.r#type().during(Open)? != kind {
            return Err(unfit("it is another type of socket"));
        }
        let opened = Opened { file: None, socket };
        opened.socket.set_cloexec(true).during(Configure)?;
        self.configure(&opened.socket, domain_of(&opened.address()?), kind).during(Configure)?;
        Ok(opened)
    }

    pub(super) fn take_over_listening(&self, socket: OwnedFd) -> Result<Opened, Fault> {
        let opened = self.take_over(socket, Type::STREAM)?;
        #[cfg(not(target_vendor = "apple"))]
        if !rustix::net::sockopt::socket_acceptconn(&opened.socket).during(Open)? {
            return Err(unfit("it is not listening"));
        }
        if self.backlog.is_some() {
            self.start_listening(&opened.socket)?;
        }
        Ok(opened)
    }

    /// Begins to connect. `WouldBlock` means that a Unix listener's backlog is full.
    pub(super) fn open_connecting(&self, peer: &Address, kind: Type) -> Result<Opened, Fault> {
        let opened = match self.local()? {
            Some(local) if domain_of(&local) == domain_of(peer) => self.open_bound(&local, kind)?,
            Some(_) => return Err(Fault::new(Bind, rustix::io::Errno::AFNOSUPPORT)),
            None => Opened { file: None, socket: self.open(domain_of(peer), kind)? },
        };
        match to_raw(peer).and_then(|raw| opened.socket.connect(&raw)) {
            Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => {
                Err(error).during(Connect)
            }
            _ => Ok(opened),
        }
    }
}

fn unfit(why: &str) -> Fault {
    Fault::new(Open, io::Error::new(ErrorKind::InvalidInput, why))
}

/// Whether a socket that began to connect has got there.
pub(super) fn is_connected(socket: &Socket) -> io::Result<bool> {
    if let Some(error) = socket.take_error()? {
        return Err(error);
    }
    match socket.peer_addr().map(|peer| peer.as_socket()) {
        Err(error) if error.kind() == ErrorKind::NotConnected => Ok(false),
        Err(error) => Err(error),
        // With nobody on a local port, the OS may pick that very port to connect from.
        Ok(peer @ Some(_)) if peer == socket.local_addr()?.as_socket() => {
            socket.set_linger(Some(Duration::ZERO))?;
            Err(rustix::io::Errno::CONNREFUSED.into())
        }
        Ok(_) => Ok(true),
    }
}
