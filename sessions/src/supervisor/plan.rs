//! What a supervisor is to do.

use super::Supervisor;
use crate::Backoff;
use lenore_kernel::{Cause, Cx, Result, Session, SessionId};
use std::fmt;
use std::time::Duration;

/// Who else is restarted with a child.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// Nobody.
    #[default]
    OneForOne,
    /// All the other children.
    OneForAll,
    /// The children that were listed after it.
    RestForOne,
}

/// When a child is restarted. One that another session stops, or a signal, never is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Restart {
    /// When it fails, stops itself, loses its vital wheel or runs out of work.
    Permanent,
    /// Only when it fails.
    Transient,
    /// Never, not even along with others.
    Temporary,
}

impl Restart {
    pub(super) fn follows(self, cause: &Cause) -> bool {
        match cause {
            Cause::Failed(_) => self != Self::Temporary,
            Cause::Done | Cause::Asked | Cause::Closed => self == Self::Permanent,
            _ => false,
        }
    }
}

/// Starts one child, in the place among its siblings of the given earlier session.
pub(super) type Start = Box<dyn FnMut(&mut Cx<Supervisor>, Option<SessionId>) -> Result<SessionId>>;

pub(super) struct Spec {
    pub(super) name: String,
    pub(super) restart: Restart,
    pub(super) start: Start,
}

impl Spec {
    pub(super) fn new<C: Session>(
        name: String,
        restart: Restart,
        mut start: impl FnMut(&mut Cx<C>) -> Result<C> + 'static,
    ) -> Self {
        let start: Start = Box::new(move |cx, first| {
            let child = cx.spawn(|cx| {
                first.into_iter().for_each(|first| cx.take_place_of(first));
                start(cx)
            });
            Ok(child?.id())
        });
        Self { name, restart, start }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Policy {
    pub(super) strategy: Strategy,
    pub(super) restarts: usize,
    pub(super) period: Duration,
    pub(super) backoff: Backoff,
}

/// The plan for a [`Supervisor`]: its policy, and its children in order.
#[must_use = "pass `start` to `spawn` or `run`"]
pub struct Supervision {
    policy: Policy,
    children: Vec<Spec>,
}

impl Supervision {
    /// A plan with no children, at most 5 restarts in 10 s, and the default [`Backoff`].
    pub fn new(strategy: Strategy) -> Self {
        let (period, backoff) = (Duration::from_secs(10), Backoff::default());
        Self { policy: Policy { strategy, restarts: 5, period, backoff }, children: Vec::new() }
    }

    /// Makes the supervisor fail if it would need more than `restarts` within `period`. A child that
    /// has run for that long starts its back-off afresh.
    pub fn intensity(mut self, restarts: usize, period: Duration) -> Self {
        (self.policy.restarts, self.policy.period) = (restarts, period);
        self
    }

    /// Sets how long a restart waits.
    pub fn backoff(mut self, backoff: Backoff) -> Self {
        self.policy.backoff = backoff;
        self
    }

    /// Adds a child. `start` is its start function, and runs again for each restart.
    pub fn child<C: Session>(
        mut self,
        name: impl Into<String>,
        restart: Restart,
        start: impl FnMut(&mut Cx<C>) -> Result<C> + 'static,
    ) -> Self {
        self.children.push(Spec::new(name.into(), restart, start));
        self
    }

    /// The supervisor's start function. It starts the children in order, and fails if one cannot start.
    pub fn start(self, cx: &mut Cx<Supervisor>) -> Result<Supervisor> {
        let mut supervisor = Supervisor::new(self.policy);
        for spec in self.children {
            supervisor.add_spec(cx, spec)?;
        }
        Ok(supervisor)
    }
}

impl fmt::Debug for Supervision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let children: Vec<_> = self.children.iter().map(|spec| &spec.name).collect();
        f.debug_struct("Supervision")
            .field("policy", &self.policy)
            .field("children", &children)
            .finish()
    }
}
