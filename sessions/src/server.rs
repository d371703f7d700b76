//! A listener with one child session per connection.

use lenore_drivers::{Address, Conn};
use lenore_kernel::{Cx, Result, Session};
use lenore_wheels::{Listener, ReadWrite};
use std::cell::RefCell;

/// A listener with one child session per connection.
///
/// Each connection's wheel is vital, so its session stops when it closes, and paces itself, so a
/// client that writes and never reads is held back. A session that fails, even in its start
/// function, costs only its own connection.
#[derive(Debug)]
pub struct Server {
    listener: Listener,
}

impl Session for Server {}

impl Server {
    /// A start function. `start` makes the session for each connection from its wheel.
    #[track_caller]
    pub fn listen<C: Session>(
        cx: &mut Cx<Self>,
        address: &str,
        start: impl FnMut(&mut Cx<C>, ReadWrite<C>) -> Result<C> + 'static,
    ) -> Result<Self> {
        let start = RefCell::new(start);
        let accept = move |_: &mut Self, cx: &mut Cx<Self>, conn: Conn| {
            let started = cx.spawn(|cx| {
                let io = ReadWrite::new(cx, conn)?;
                io.set_vital(true);
                io.set_self_paced(true);
                start.borrow_mut()(cx, io)
            });
            if let Err(error) = started {
                cx.warn(format_args!("cannot start a {}: {error}", std::any::type_name::<C>()));
            }
        };
        Ok(Self { listener: Listener::bind(cx, address, accept)? })
    }

    /// Where it listens, with the real port if 0 was asked for.
    pub fn address(&self) -> &Address {
        self.listener.address()
    }
}
