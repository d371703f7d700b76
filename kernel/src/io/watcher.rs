//! Raw I/O watchers: the handler does the reading and writing.

use super::{Ending, Interest, Io, Port, Ready, Role, Source};
use crate::{Cx, Outcome, Session};
use std::any::type_name_of_val;
use std::cell::{Cell, RefCell};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::rc::Rc;
use std::{fmt, io};

/// Runs a handler whenever a descriptor is ready. Dropping it stops that.
///
/// It is level-triggered: the handler runs again after each poll for as long as the descriptor stays
/// ready. A regular file is always ready. A watcher holds its session, even while it is paused, and
/// goes on during a shutdown until that session stops.
#[must_use = "dropping a `Watcher` stops it"]
pub struct Watcher(Rc<Watch>);

struct Watch {
    port: Port,
    /// Our own duplicate, so that one descriptor can have several watchers and need not outlive them.
    fd: RefCell<Option<OwnedFd>>,
    interest: Interest,
    is_pollable: bool,
    paused: Cell<bool>,
    handler: Box<dyn Fn(&mut Io)>,
}

impl Watch {
    /// Asks for an event if the descriptor is ready now, or else when it becomes so.
    fn arm(&self) {
        let Some(fd) = &*self.fd.borrow() else { return };
        if !self.is_pollable {
            self.port.wake(Ready::NONE);
        } else if let Err(error) = self.port.reregister(fd.as_fd(), self.interest) {
            self.port.fail("a watcher", error.into());
        }
    }

    fn stop(&self) {
        if let Some(fd) = self.fd.take() {
            self.port.deregister(fd.as_fd());
            self.port.then(|io| io.close());
        }
    }

    fn is_active(&self) -> bool {
        !self.paused.get() && self.fd.borrow().is_some()
    }
}

impl Source for Watch {
    fn ready(&self, io: &mut Io, _: Ready) {
        if self.is_active() {
            (self.handler)(io);
        }
        if self.is_active() {
            self.arm();
        }
    }

    fn linger(&self, _: &mut Io, ending: Ending) {
        if matches!(ending, Ending::Orphaned | Ending::CutOff) {
            self.stop();
        }
    }

    fn describe(&self) -> String {
        format!("watcher ({:?})", self.interest)
    }
}

impl Watcher {
    /// Holds events back, from the next one on.
    pub fn pause(&self) {
        self.0.paused.set(true);
    }

    /// Undoes [`pause`](Self::pause).
    pub fn resume(&self) {
        if self.0.paused.replace(false) {
            self.0.arm();
        }
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.0.stop();
    }
}

impl fmt::Debug for Watcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fd = self.0.fd.borrow().as_ref().map(AsRawFd::as_raw_fd);
        f.debug_struct("Watcher").field("fd", &fd).field("interest", &self.0.interest).finish()
    }
}

impl<S: Session> Cx<'_, S> {
    /// Starts a [`Watcher`] on any descriptor.
    ///
    /// The descriptor's flags are left alone, since other processes may share them. An event can be
    /// spurious, so make a descriptor of your own non-blocking.
    #[track_caller]
    pub fn watch_io<R: Outcome>(
        &mut self,
        fd: impl AsFd,
        interest: Interest,
        handler: impl Fn(&mut S, &mut Cx<S>) -> R + 'static,
    ) -> io::Result<Watcher> {
        let fd = fd.as_fd().try_clone_to_owned()?;
        let watch = self.add_source(Role::Plain, |port| {
            let is_pollable = match port.register(fd.as_fd(), interest) {
                Ok(()) => true,
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => false,
                Err(error) => return Err(error),
            };
            let handler =
                Box::new(move |io: &mut Io| io.deliver(type_name_of_val(&handler), &handler));
            let (fd, paused) = (RefCell::new(Some(fd)), Cell::new(false));
            Ok(Rc::new(Watch { port, fd, interest, is_pollable, paused, handler }))
        })?;
        if !watch.is_pollable {
            watch.arm();
        }
        Ok(Watcher(watch))
    }
}
