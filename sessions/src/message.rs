//! Handlers that take one message value.

use lenore_kernel::{Cx, Name, Outcome, Session, SessionId};
use std::any::Any;
use std::rc::Rc;

/// A named event as one value, which can be stored, logged or passed on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message<A = Box<dyn Any>> {
    /// Who sent it.
    pub sender: SessionId,
    /// Who got it.
    pub receiver: SessionId,
    /// The event's name.
    pub name: Rc<str>,
    /// Its arguments.
    pub args: A,
}

/// Lets any session take its named events as [`Message`]s. It is implemented for [`Cx`].
///
/// ```
/// # use {lenore_kernel::*, lenore_sessions::*};
/// const KNOCK: Name<u32> = Name::new("knock");
///
/// # let _ = run(|cx| {
/// cx.on_message(KNOCK, |_, _, message| {
///     println!("{} sent {} {}", message.sender, message.name, message.args);
/// });
/// cx.defer(KNOCK, 3);
/// # Ok(()) });
/// ```
pub trait MessageBased<S> {
    /// Like [`Cx::define`], with the whole event as one value.
    fn on_message<A: 'static, T: 'static, R: Outcome<T>>(
        &mut self,
        name: Name<A, T>,
        handler: impl Fn(&mut S, &mut Cx<S>, Message<A>) -> R + 'static,
    );

    /// Like [`Cx::on_unknown`], with the whole event as one value.
    fn on_unknown_message<R: Outcome>(
        &mut self,
        handler: impl Fn(&mut S, &mut Cx<S>, Message) -> R + 'static,
    );
}

fn message<S: Session, A>(cx: &Cx<S>, name: Rc<str>, args: A) -> Message<A> {
    Message { sender: cx.sender(), receiver: cx.id(), name, args }
}

impl<S: Session> MessageBased<S> for Cx<'_, S> {
    fn on_message<A: 'static, T: 'static, R: Outcome<T>>(
        &mut self,
        name: Name<A, T>,
        handler: impl Fn(&mut S, &mut Cx<S>, Message<A>) -> R + 'static,
    ) {
        let text = Rc::<str>::from(name.as_str());
        self.define(name, move |me, cx, args| handler(me, cx, message(cx, text.clone(), args)));
    }

    fn on_unknown_message<R: Outcome>(
        &mut self,
        handler: impl Fn(&mut S, &mut Cx<S>, Message) -> R + 'static,
    ) {
        self.on_unknown(move |me, cx, name, args| handler(me, cx, message(cx, name.into(), args)));
    }
}
