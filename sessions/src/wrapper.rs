//! A plain struct as a service.

use lenore_kernel::{Cx, Reply, Result, Session, Target};

/// Turns any value into an aliased service, whose methods are requests with replies.
///
/// Requests run one at a time on the kernel's thread, so a slow method blocks the loop. A method
/// that panics fails the service, and its asker hears [`NoReply::Dropped`](lenore_kernel::NoReply).
///
/// ```
/// # use {lenore_kernel::*, lenore_sessions::*};
/// type Stack = Vec<u32>;
///
/// # let ended = run(|cx| {
/// cx.spawn(|cx| Wrapper::start(cx, "stack", Stack::new()))?;
/// Wrapper::tell(cx, "stack", |stack: &mut Stack| stack.push(7))?;
/// let reply = cx.reply(|_, _, top| assert_eq!(top, Ok(Some(7))));
/// Wrapper::ask(cx, "stack", Stack::pop, reply)?;
/// # Ok(()) });
/// # assert!(ended.is_success());
/// ```
#[derive(Debug)]
pub struct Wrapper<T>(T);

impl<T: 'static> Session for Wrapper<T> {}

impl<T: 'static> Wrapper<T> {
    /// A start function.
    #[track_caller]
    pub fn start(cx: &mut Cx<Self>, alias: &str, value: T) -> Result<Self> {
        cx.alias(alias)?;
        Ok(Self(value))
    }

    /// Has the service run `method`, and sends what that returns to `reply`. A closure carries the
    /// arguments.
    pub fn ask<S: Session, To: Target<Self>, R>(
        cx: &mut Cx<S>,
        service: To,
        method: impl FnOnce(&mut T) -> R + 'static,
        reply: Reply<R>,
    ) -> To::Posted {
        let request = |me: &mut Self, cx: &mut Cx<Self>| _ = reply.send(cx, method(&mut me.0));
        cx.post(service, request, ())
    }

    /// Like [`ask`](Self::ask), for a method that gives no answer.
    pub fn tell<S: Session, To: Target<Self>>(
        cx: &mut Cx<S>,
        service: To,
        method: impl FnOnce(&mut T) + 'static,
    ) -> To::Posted {
        cx.post(service, |me: &mut Self, _: &mut Cx<Self>| method(&mut me.0), ())
    }
}
