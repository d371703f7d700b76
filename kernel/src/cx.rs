//! The context that every handler gets. Each part of the kernel adds its own methods.

use crate::core::Core;
use crate::event::Route;
use crate::{Addr, Limits, Session, SessionId};
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

/// The kernel, as the running session `S` sees it. Written `Cx<Self>`.
pub struct Cx<'k, S> {
    pub(crate) core: &'k mut Core,
    pub(crate) route: Route,
    session: PhantomData<*mut S>,
}

impl<'k, S> Cx<'k, S> {
    #[inline(always)]
    pub(crate) fn new(core: &'k mut Core, route: Route) -> Self {
        Self { core, route, session: PhantomData }
    }

    /// The running session's slot.
    #[inline(always)]
    pub(crate) fn me(&self) -> u32 {
        self.route.to
    }
}

impl<S: Session> Cx<'_, S> {
    /// This session's address, usable from its start function on.
    #[inline]
    pub fn addr(&self) -> Addr<S> {
        Addr::new(self.id())
    }

    /// This session's id.
    #[inline]
    pub fn id(&self) -> SessionId {
        self.core.sessions.id(self.me())
    }

    /// Who sent the running event: the spawner in a start function, the session itself for a timer,
    /// and [`SessionId::KERNEL`] for hooks, I/O and signals.
    #[inline]
    pub fn sender(&self) -> SessionId {
        self.core.sessions.id(self.route.from)
    }

    /// The kernel's limits.
    pub fn limits(&self) -> Limits {
        self.core.shared.limits.get()
    }

    /// Changes the limits of the whole kernel.
    ///
    /// ```
    /// # use lenore_kernel::*;
    /// # let _ = run(|cx| {
    /// cx.set_limits(|limits| limits.buffers = 16 << 20);
    /// # Ok(()) });
    /// ```
    pub fn set_limits(&mut self, change: impl FnOnce(&mut Limits)) {
        let mut limits = self.limits();
        change(&mut limits);
        self.core.shared.limits.set(limits);
    }

    /// The kernel's one value of type `T`, made on first use. Wheels keep shared state here.
    pub fn local<T: Default + 'static>(&mut self) -> Rc<T> {
        self.core.local()
    }

    /// Whether the kernel is [simulated](crate::Kernel::simulated).
    pub fn is_simulated(&self) -> bool {
        self.core.clock.is_virtual()
    }

    /// Writes a line to stderr and to `tracing`, within the rate limit of the kernel's own reports.
    pub fn warn(&mut self, message: impl fmt::Display) {
        self.core.warn(message);
    }
}

impl<S> fmt::Debug for Cx<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cx").field(&self.core.sessions.id(self.me())).finish()
    }
}
