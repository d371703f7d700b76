//! What a timer does when it fires.

use super::Nanos;
use crate::core::Core;
use crate::event::{EventKey, Route};
use crate::{Cx, Event, Outcome, Session};
use std::any::{Any, type_name};
use std::marker::PhantomData;
use std::rc::Rc;

pub(super) trait Alarm {
    fn ring(self: Box<Self>, core: &mut Core, owner: u32);

    /// For a periodic timer: its period, and an alarm for one tick.
    fn repeat(&self) -> Option<(Nanos, Box<dyn Alarm>)> {
        None
    }

    fn event(&self) -> Option<EventKey> {
        None
    }

    fn name(&self) -> &'static str;

    fn into_args(self: Box<Self>) -> Box<dyn Any> {
        Box::new(())
    }
}

pub(super) fn action(action: impl FnOnce(&mut Core) + 'static) -> Box<dyn Alarm> {
    struct Action<F>(F);

    impl<F: FnOnce(&mut Core)> Alarm for Action<F> {
        fn ring(self: Box<Self>, core: &mut Core, _: u32) {
            self.0(core);
        }

        fn name(&self) -> &'static str {
            type_name::<F>()
        }
    }
    Box::new(Action(action))
}

#[inline]
pub(super) fn event<M: 'static, E>(event: E, args: E::Args) -> Box<dyn Alarm>
where
    E: Event<M, Output: Outcome>,
{
    struct Delayed<M, E: Event<M>>(E, E::Args, PhantomData<M>);

    impl<M, E: Event<M, Output: Outcome>> Alarm for Delayed<M, E> {
        fn ring(self: Box<Self>, core: &mut Core, owner: u32) {
            self.0.deliver(core, Route::to_self(owner), self.1);
        }

        fn event(&self) -> Option<EventKey> {
            Some(self.0.key())
        }

        fn name(&self) -> &'static str {
            type_name::<E>()
        }

        fn into_args(self: Box<Self>) -> Box<dyn Any> {
            Box::new(self.1)
        }
    }
    Box::new(Delayed(event, args, PhantomData))
}

#[inline]
pub(super) fn once<S: Session, R: Outcome, H>(handler: H) -> Box<dyn Alarm>
where
    H: FnOnce(&mut S, &mut Cx<S>) -> R + 'static,
{
    struct Once<S, H>(H, PhantomData<S>);

    impl<S: Session, R: Outcome, H: FnOnce(&mut S, &mut Cx<S>) -> R> Alarm for Once<S, H> {
        fn ring(self: Box<Self>, core: &mut Core, owner: u32) {
            core.deliver(Route::to_self(owner), type_name::<H>(), self.0);
        }

        fn name(&self) -> &'static str {
            type_name::<H>()
        }
    }
    Box::new(Once(handler, PhantomData))
}

pub(super) fn periodic<S: Session, R: Outcome, H>(period: Nanos, handler: H) -> Box<dyn Alarm>
where
    H: Fn(&mut S, &mut Cx<S>) -> R + 'static,
{
    struct Periodic<S, H>(Nanos, Rc<H>, PhantomData<S>);

    impl<S: Session, R: Outcome, H: Fn(&mut S, &mut Cx<S>) -> R + 'static> Alarm for Periodic<S, H> {
        fn ring(self: Box<Self>, core: &mut Core, owner: u32) {
            let handler = self.1;
            core.deliver(Route::to_self(owner), type_name::<H>(), move |me, cx| handler(me, cx));
        }

        fn repeat(&self) -> Option<(Nanos, Box<dyn Alarm>)> {
            Some((self.0, Box::new(Self(self.0, self.1.clone(), PhantomData))))
        }

        fn name(&self) -> &'static str {
            type_name::<H>()
        }
    }
    Box::new(Periodic(period, Rc::new(handler), PhantomData))
}
