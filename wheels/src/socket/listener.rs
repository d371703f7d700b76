//! The wheel that accepts connections.

use lenore_drivers::{Address, Conn, SysRW};
use lenore_kernel::source::{Ending, Io, Port, Ready, Role, Source};
use lenore_kernel::{Cx, Interest, Outcome, Session};
use socket2::{Domain, Socket, Type};
use std::any::type_name_of_val;
use std::cell::{Cell, RefCell};
use std::fmt;
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, ToSocketAddrs};
use std::os::fd::AsFd;
use std::rc::Rc;
use std::time::Duration;

/// The most connections accepted between two polls.
const ACCEPTS_PER_TURN: usize = 64;
/// Freeing a descriptor raises no event, so a listener that ran out of them tries again by the clock.
const RETRY: Duration = Duration::from_millis(50);
const WARN_EVERY: Duration = Duration::from_secs(10);

/// A listening socket that hands each connection to a handler. Dropping it closes the socket.
///
/// When the process runs out of descriptors, clients wait in the backlog until some are free.
#[must_use = "dropping a `Listener` closes it"]
pub struct Listener(Rc<Acceptor>);

type OnAccept = Box<dyn Fn(&mut Io, Conn)>;

struct Acceptor {
    port: Port,
    socket: RefCell<Option<Socket>>,
    address: Address,
    handler: OnAccept,
    paused: Cell<bool>,
    warned_at: Cell<Option<Duration>>,
}

impl Listener {
    /// Listens on `HOST:PORT`. Port 0 picks a free one.
    #[track_caller]
    pub fn bind<S: Session, R: Outcome>(
        cx: &mut Cx<S>,
        address: &str,
        handler: impl Fn(&mut S, &mut Cx<S>, Conn) -> R + 'static,
    ) -> io::Result<Self> {
        let explain = |error: io::Error| {
            io::Error::new(error.kind(), format!("cannot listen on {address}: {error}"))
        };
        let socket = listen(address).map_err(explain)?;
        let address = socket.local_addr()?.as_socket().ok_or(ErrorKind::Unsupported)?.into();
        let handler = Box::new(move |io: &mut Io, conn| {
            io.deliver(type_name_of_val(&handler), |me, cx| handler(me, cx, conn));
        });
        let acceptor = cx.add_source(Role::Plain, |port| {
            port.register(socket.as_fd(), Interest::Read)?;
            let (socket, paused, warned_at) = (Some(socket).into(), false.into(), None.into());
            io::Result::Ok(Rc::new(Acceptor { port, socket, address, handler, paused, warned_at }))
        })?;
        Ok(Self(acceptor))
    }

    /// Where it listens, with the real port if 0 was asked for.
    pub fn address(&self) -> &Address {
        &self.0.address
    }

    /// Stops accepting. Clients wait in the backlog.
    pub fn pause(&self) {
        self.0.paused.set(true);
    }

    /// Undoes [`pause`](Self::pause).
    pub fn resume(&self) {
        if self.0.paused.replace(false) {
            self.0.port.wake(Ready::READ);
        }
    }

    /// Closes the socket, as dropping the listener does.
    pub fn close(&self) {
        self.0.close();
    }
}

fn listen(address: &str) -> io::Result<Socket> {
    let address: SocketAddr = address.to_socket_addrs()?.next().ok_or(ErrorKind::NotFound)?;
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    // Output is batched by the turn already. Accepted sockets inherit this.
    socket.set_tcp_nodelay(true)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.bind(&address.into())?;
    // The OS lowers this to its own maximum.
    socket.listen(i32::MAX)?;
    Ok(socket)
}

impl Acceptor {
    fn accept(&self) -> io::Result<Conn> {
        let socket = self.socket.borrow();
        let socket = socket.as_ref().filter(|_| !self.paused.get()).ok_or(ErrorKind::WouldBlock)?;
        Ok(SysRW::socket(socket.accept()?.0).into())
    }

    fn retry_later(&self, io: &mut Io, error: &io::Error) {
        let now = io.now();
        if self.warned_at.get().is_none_or(|then| now - then >= WARN_EVERY) {
            self.warned_at.set(Some(now));
            io.warn(format_args!("cannot accept on {} for now: {error}", self.address));
        }
        io.set_deadline(Some(now + RETRY));
    }

    fn close(&self) {
        if let Some(socket) = self.socket.take() {
            self.port.deregister(socket.as_fd());
            self.port.then(|io| io.close());
        }
    }
}

impl Source for Acceptor {
    fn ready(&self, io: &mut Io, _: Ready) {
        for _ in 0..ACCEPTS_PER_TURN {
            match self.accept() {
                Ok(conn) => (self.handler)(io, conn),
                Err(error) => match error.kind() {
                    ErrorKind::WouldBlock => return,
                    ErrorKind::ConnectionAborted | ErrorKind::Interrupted => {}
                    _ => return self.retry_later(io, &error),
                },
            }
        }
        self.port.wake(Ready::READ);
    }

    fn linger(&self, _: &mut Io, ending: Ending) {
        if matches!(ending, Ending::Shutdown | Ending::Orphaned | Ending::CutOff) {
            self.close();
        }
    }

    fn describe(&self) -> String {
        format!("listener on {}", self.address)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.close();
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Listener").field(self.address()).finish()
    }
}
