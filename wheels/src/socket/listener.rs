//! The wheel that accepts connections.

use super::simulated::{Backlog, Network};
use lenore_drivers::{Address, Conn, SysRW};
use lenore_kernel::source::{Ending, Io, Port, Ready, Role, Source};
use lenore_kernel::{Cx, Interest, Outcome, Session};
use socket2::{Domain, Socket, Type};
use std::any::type_name_of_val;
use std::cell::{Cell, RefCell};
use std::fmt;
use std::io::{self, ErrorKind};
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

enum Door {
    System(Socket),
    Simulated(Rc<Backlog>),
}

struct Acceptor {
    port: Port,
    socket: RefCell<Option<Door>>,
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
        let (address, socket) = open(cx, address).map_err(explain)?;
        let handler = Box::new(move |io: &mut Io, conn| {
            io.deliver(type_name_of_val(&handler), |me, cx| handler(me, cx, conn));
        });
        let acceptor = cx.add_source(Role::Plain, |port| {
            match &socket {
                Door::System(socket) => port.register(socket.as_fd(), Interest::Read)?,
                Door::Simulated(backlog) => {
                    let port = port.clone();
                    backlog.set_waker(Rc::new(move || port.wake(Ready::READ)));
                }
            }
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

fn open<S: Session>(cx: &mut Cx<S>, address: &str) -> io::Result<(Address, Door)> {
    let address = super::parse(address)?;
    if cx.is_simulated() {
        let (address, backlog) = cx.local::<Network>().listen(address)?;
        return Ok((address, Door::Simulated(backlog)));
    }
    let address = address.inet().ok_or(ErrorKind::Unsupported)?;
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
    Ok((
        socket.local_addr()?.as_socket().ok_or(ErrorKind::Unsupported)?.into(),
        Door::System(socket),
    ))
}

impl Acceptor {
    fn accept(&self) -> io::Result<Conn> {
        let socket = self.socket.borrow();
        let socket = socket.as_ref().filter(|_| !self.paused.get()).ok_or(ErrorKind::WouldBlock)?;
        Ok(match socket {
            Door::System(socket) => SysRW::socket(socket.accept()?.0).into(),
            Door::Simulated(backlog) => backlog.accept()?.into(),
        })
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
            if let Door::System(socket) = &socket {
                self.port.deregister(socket.as_fd());
            }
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
