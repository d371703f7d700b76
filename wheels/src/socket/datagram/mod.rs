//! The wheel for UDP and Unix datagrams.

mod error;
mod link;
mod source;

pub use error::DatagramError;

use super::SocketStep::{Bind, Connect};
use super::error::Fault;
use super::lookup::Lookup;
use super::place::Place;
use super::simulated::Network;
use super::{SocketError, SocketFactory};
use lenore_drivers::Address;
use lenore_filters::{Item, Put};
use lenore_kernel::source::{Io, Ready, Role};
use lenore_kernel::{Cx, Outcome, Session};
use link::Link;
use socket2::Type;
use source::{Exchange, Pending};
use std::any::type_name_of_val;
use std::fmt;
use std::marker::PhantomData;
use std::os::fd::{AsRawFd, OwnedFd};
use std::panic::Location;
use std::rc::Rc;

/// No OS sends a longer datagram.
const MAX_SIZE_LIMIT: usize = 64 << 20;

/// A UDP or Unix datagram socket whose events go to an `S`. Its handler gets each datagram, with
/// the address of its sender. An error costs only the datagram that it is about.
///
/// Dropping the wheel closes it, and what is queued is still sent.
///
/// ```
/// # use {lenore_kernel::*, lenore_wheels::*};
/// struct Echo(Datagram<Self>);
///
/// impl Session for Echo {}
///
/// # Kernel::new()?.spawn(|cx| {
/// let socket = Datagram::bind(cx, "127.0.0.1:0", |echo: &mut Echo, _, bytes, from| {
///     echo.0.send_to(from, bytes);
/// })?;
/// Ok(Echo(socket))
/// # })?;
/// # Ok::<(), Error>(())
/// ```
#[must_use = "dropping a wheel closes it"]
pub struct Datagram<S> {
    exchange: Rc<Exchange>,
    session: PhantomData<*mut S>,
}

/// Datagrams.
impl SocketFactory {
    /// Like [`Datagram::bind`], with these options.
    #[track_caller]
    pub fn bind_datagram<S: Session, R: Outcome>(
        &self,
        cx: &mut Cx<S>,
        address: &str,
        handler: impl Fn(&mut S, &mut Cx<S>, &[u8], &Address) -> R + 'static,
    ) -> Result<Datagram<S>, SocketError> {
        let (network, explain) = (Network::of(cx), |fault: Fault| fault.towards(Bind, address));
        let place = Place::parse(address, "udp").map_err(explain)?;
        let bind = |address| Link::bind(self, network.as_ref(), address);
        let link = self.open_first(place, network.is_some(), bind).map_err(explain)?;
        Datagram::new(cx, link.address.to_string(), Some(link), handler).map_err(explain)
    }

    /// Like [`Datagram::connect`], with these options.
    #[track_caller]
    pub fn connect_datagram<S: Session, R: Outcome>(
        &self,
        cx: &mut Cx<S>,
        address: &str,
        handler: impl Fn(&mut S, &mut Cx<S>, &[u8], &Address) -> R + 'static,
    ) -> Result<Datagram<S>, SocketError> {
        let (network, explain) = (Network::of(cx), |fault: Fault| fault.towards(Connect, address));
        let place = Place::parse(address, "udp").map_err(explain)?;
        if network.is_some() || matches!(place, Place::Known(_)) {
            let connect = |peer| Link::connect(self, network.as_ref(), peer);
            let link = self.open_first(place, network.is_some(), connect).map_err(explain)?;
            return Datagram::new(cx, address.into(), Some(link), handler).map_err(explain);
        }
        let wheel = Datagram::new(cx, address.into(), None, handler).map_err(explain)?;
        let Exchange { port, state, .. } = &*wheel.exchange;
        let lookup = Lookup::start(cx, self, Ok(place), port.clone());
        state.borrow_mut().pending =
            Some(Pending { lookup, factory: self.clone(), deadline: None });
        Ok(wheel)
    }

    /// Takes a socket that was made elsewhere, such as a `UdpSocket` or a `UnixDatagram`. It is made
    /// non-blocking, and its file is never removed.
    #[track_caller]
    pub fn adopt_datagram<S: Session, R: Outcome>(
        &self,
        cx: &mut Cx<S>,
        socket: impl Into<OwnedFd>,
        handler: impl Fn(&mut S, &mut Cx<S>, &[u8], &Address) -> R + 'static,
    ) -> Result<Datagram<S>, SocketError> {
        let socket = socket.into();
        let number = socket.as_raw_fd();
        let explain = |fault: Fault| fault.towards(Bind, format_args!("descriptor {number}"));
        let link = self.take_over(socket, Type::DGRAM).and_then(Link::system).map_err(explain)?;
        Datagram::new(cx, link.address.to_string(), Some(link), handler).map_err(explain)
    }
}

impl<S: Session> Datagram<S> {
    /// Receives from anybody at an address such as [`Listener::bind`](crate::Listener::bind) takes.
    #[track_caller]
    pub fn bind<R: Outcome>(
        cx: &mut Cx<S>,
        address: &str,
        handler: impl Fn(&mut S, &mut Cx<S>, &[u8], &Address) -> R + 'static,
    ) -> Result<Self, SocketError> {
        SocketFactory::new().bind_datagram(cx, address, handler)
    }

    /// Makes `address` the peer: [`send`](Self::send) goes there, and only its datagrams are
    /// received. A host's name is looked up off the loop, and what is sent meanwhile is queued.
    #[track_caller]
    pub fn connect<R: Outcome>(
        cx: &mut Cx<S>,
        address: &str,
        handler: impl Fn(&mut S, &mut Cx<S>, &[u8], &Address) -> R + 'static,
    ) -> Result<Self, SocketError> {
        SocketFactory::new().connect_datagram(cx, address, handler)
    }

    #[track_caller]
    fn new<R: Outcome>(
        cx: &mut Cx<S>,
        name: String,
        link: Option<Link>,
        handler: impl Fn(&mut S, &mut Cx<S>, &[u8], &Address) -> R + 'static,
    ) -> Result<Self, Fault> {
        let handler = Box::new(move |io: &mut Io, bytes: &[u8], from: &Address| {
            io.deliver(type_name_of_val(&handler), |me, cx| handler(me, cx, bytes, from));
        });
        let exchange = cx.add_source(Role::Plain, |port| {
            let link = link.map(|link| link.attach(&port)).transpose()?;
            Ok(Rc::new(Exchange::new(port, name, link, handler)))
        });
        exchange.map(|exchange| Self { exchange, session: PhantomData })
    }

    /// Hears of each datagram that was lost here. Without this handler the errors are logged.
    pub fn on_error<R: Outcome>(
        &self,
        handler: impl Fn(&mut S, &mut Cx<S>, DatagramError) -> R + 'static,
    ) {
        let event = Rc::new(move |io: &mut Io, error| {
            io.deliver(type_name_of_val(&handler), |me, cx| handler(me, cx, error));
        });
        let _old = self.exchange.state.borrow_mut().on_error.replace(event);
    }
}

impl<S> Datagram<S> {
    /// Like [`send_to`](Self::send_to), for the peer of a wheel that is connected.
    #[track_caller]
    pub fn send(&self, item: impl Put) {
        self.send_item(item.item(), None);
    }

    /// Sends text or bytes as one datagram, or queues it if the OS has no room. A failure goes to
    /// [`on_error`](Self::on_error). Output for a wheel that has closed is dropped.
    #[track_caller]
    pub fn send_to(&self, to: &Address, item: impl Put) {
        self.send_item(item.item(), Some(to));
    }

    #[track_caller]
    fn send_item(&self, item: Item, to: Option<&Address>) {
        let Exchange { port, .. } = &*self.exchange;
        if let Item::Bytes(bytes) = item {
            return self.exchange.send(bytes, to);
        }
        let mut bytes = port.take_buffer();
        match item.write_to(&mut bytes) {
            Ok(()) => self.exchange.send(&bytes, to),
            Err(error) => {
                port.fail(format_args!("the `send` at {}", Location::caller()), error.into())
            }
        }
        port.give_buffer(bytes);
    }

    /// How many datagrams wait to be sent.
    pub fn queued(&self) -> usize {
        self.exchange.state.borrow().queue.len()
    }

    /// Limits the memory for datagrams that wait to be sent. 1 MiB by default.
    pub fn set_queue_limit(&self, bytes: usize) {
        self.exchange.state.borrow_mut().queue_limit = bytes;
    }

    /// Limits the length of a datagram that is received. The default, 65,535, admits all of UDP.
    pub fn set_size_limit(&self, bytes: usize) {
        self.exchange.state.borrow_mut().size_limit = bytes.min(MAX_SIZE_LIMIT);
    }

    /// Holds input back from the next datagram on. Once the OS's buffer is full, UDP loses
    /// datagrams and a Unix sender waits.
    pub fn pause(&self) {
        self.exchange.state.borrow_mut().is_paused = true;
    }

    /// Undoes [`pause`](Self::pause).
    pub fn resume(&self) {
        if std::mem::take(&mut self.exchange.state.borrow_mut().is_paused) {
            self.exchange.port.wake(Ready::NONE);
        }
    }

    /// The address of this end, with the real port. There is none while a name is being looked up,
    /// or once the socket has closed.
    pub fn local_address(&self) -> Option<Address> {
        self.exchange.state.borrow().link.as_ref().map(|link| link.address.clone())
    }

    /// Whether the wheel has not closed yet.
    pub fn is_open(&self) -> bool {
        self.exchange.state.borrow().is_open
    }

    /// Closes the wheel, as dropping it does. It brings no more events, and what is queued is still
    /// sent for as long as some of it leaves in each grace period.
    pub fn close(&self) {
        self.exchange.close();
    }
}

impl<S> Drop for Datagram<S> {
    fn drop(&mut self) {
        self.close();
    }
}

impl<S> fmt::Debug for Datagram<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Datagram")
            .field("address", &self.local_address())
            .field("queued", &self.queued())
            .finish()
    }
}
