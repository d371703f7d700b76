//! Handles that send one event to a session whose type they hide.

use super::Route;
use crate::core::Core;
use crate::session::Grip;
use crate::{CallError, Cx, Hold, Outcome, Refused, Session, SessionId};
use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

/// Sends an `A` to one handler of one session, and keeps that session alive until it is dropped.
///
/// ```
/// # use lenore_kernel::*;
/// # let _ = run(|cx| {
/// let progress = cx.postback(|_, _, percent: u8| println!("{percent}%"));
/// cx.spawn(|cx| {
///     progress.post(cx, 100);
///     Ok(())
/// })?;
/// # Ok(()) });
/// ```
pub struct Postback<A> {
    session: SessionId,
    handler: Rc<dyn Receive<A>>,
    hold: Option<Hold>,
}

trait Receive<A> {
    fn post(self: Rc<Self>, core: &mut Core, route: Route, args: A);
    fn call(&self, core: &mut Core, route: Route, args: A) -> Result<(), CallError>;
}

struct Handler<S, H>(H, PhantomData<S>);

impl<S: Session, A: 'static, R: Outcome, H> Receive<A> for Handler<S, H>
where
    H: Fn(&mut S, &mut Cx<S>, A) -> R + 'static,
{
    fn post(self: Rc<Self>, core: &mut Core, route: Route, args: A) {
        core.send(route, move |core, route| {
            core.deliver(route, type_name::<H>(), move |me, cx| self.0(me, cx, args));
        });
    }

    fn call(&self, core: &mut Core, route: Route, args: A) -> Result<(), CallError> {
        let answer = core.ask(route, type_name::<H>(), |me, cx| self.0(me, cx, args))?;
        answer.into_result().map_err(CallError::Failed)
    }
}

impl<A> Postback<A> {
    /// Queues the event. If the receiver has stopped, nothing happens.
    #[inline]
    pub fn post<S>(&self, cx: &mut Cx<S>, args: A) {
        match self.route(cx) {
            Some(route) => self.handler.clone().post(cx.core, route, args),
            None => cx.core.dead_letter(args),
        }
    }

    /// Runs the handler now, as [`Cx::call`] does.
    pub fn call<S>(&self, cx: &mut Cx<S>, args: A) -> Result<(), CallError> {
        let route = self.route(cx).ok_or(Refused::Gone)?;
        self.handler.call(cx.core, route, args)
    }

    /// The receiver.
    pub fn session(&self) -> SessionId {
        self.session
    }

    /// The same postback, no longer holding its receiver.
    #[must_use]
    pub fn weaken(self) -> Self {
        Self { hold: None, ..self }
    }

    #[inline]
    fn route<S>(&self, cx: &Cx<S>) -> Option<Route> {
        let route = Route { to: self.session.index, from: cx.me() };
        cx.core.sessions.is_alive(self.session).then_some(route)
    }
}

impl<A> Clone for Postback<A> {
    #[track_caller]
    fn clone(&self) -> Self {
        let mut clone = Self { session: self.session, handler: self.handler.clone(), hold: None };
        // `Option::clone` would hide the caller from snapshots.
        if let Some(hold) = &self.hold {
            clone.hold = Some(hold.clone());
        }
        clone
    }
}

impl<A> fmt::Debug for Postback<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Postback").field(&self.session).finish()
    }
}

impl<S: Session> Cx<'_, S> {
    /// Makes a [`Postback`] whose events go to `handler`.
    #[track_caller]
    pub fn postback<A: 'static, R: Outcome>(
        &self,
        handler: impl Fn(&mut S, &mut Cx<S>, A) -> R + 'static,
    ) -> Postback<A> {
        Postback {
            session: self.id(),
            handler: Rc::new(Handler(handler, PhantomData)),
            hold: Some(self.hold_as(&"postback", Grip::Active)),
        }
    }
}
