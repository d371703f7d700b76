//! Events whose handlers are looked up by name on delivery, and so can change at run time.

use super::{EventKey, Route};
use crate::core::Core;
use crate::{CallError, Cx, Event, Outcome, Refused, Result, Session};
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use std::any::{Any, TypeId, type_name};
use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

/// An event whose handler is looked up on delivery. It takes `A` and gives `R`.
///
/// A name can be posted, called, deferred and delayed like a method. Only its text identifies it:
/// a name whose `R` is `()` also reaches a handler that gives an answer, and drops that answer.
///
/// ```
/// # use lenore_kernel::*;
/// const GREET: Name<String> = Name::new("greet");
///
/// # let _ = run(|cx| {
/// cx.define(GREET, |_, cx, who| {
///     println!("Welcome, {who}.");
///     cx.define(GREET, |_, _, who| println!("Hi, {who}."));
/// });
/// cx.defer(GREET, "Ann".into());
/// cx.defer(GREET, "Bob".into());
/// # Ok(()) });
/// ```
pub struct Name<A = (), R = ()>(Cow<'static, str>, PhantomData<fn(A) -> R>);

impl<A, R> Name<A, R> {
    /// A name known when compiling.
    pub const fn new(name: &'static str) -> Self {
        Self(Cow::Borrowed(name), PhantomData)
    }

    /// A name made at run time.
    pub fn owned(name: impl Into<String>) -> Self {
        Self(Cow::Owned(name.into()), PhantomData)
    }

    /// The name's text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The same name with no answer, so that it can be posted.
    pub fn without_answer(self) -> Name<A> {
        Name(self.0, PhantomData)
    }
}

impl<A, R> Clone for Name<A, R> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<A, R> fmt::Debug for Name<A, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Name").field(&self.0).finish()
    }
}

/// A named event on its way to a handler whose types are only known at run time.
struct Request<'a> {
    name: &'a str,
    args: &'a mut dyn Pocket,
    answer: &'a mut dyn Pocket,
}

/// An `Option<T>` on the caller's stack, which spares boxing the `T`.
trait Pocket: Any {
    fn holds(&self) -> &'static str;
    fn take_boxed(&mut self) -> Option<Box<dyn Any>>;
    fn put_boxed(&mut self, value: Box<dyn Any>) -> bool;
}

impl<T: 'static> Pocket for Option<T> {
    fn holds(&self) -> &'static str {
        type_name::<T>()
    }

    fn take_boxed(&mut self) -> Option<Box<dyn Any>> {
        Some(Box::new(self.take()?))
    }

    fn put_boxed(&mut self, value: Box<dyn Any>) -> bool {
        *self = value.downcast().ok().map(|value| *value);
        self.is_some()
    }
}

impl dyn Pocket {
    #[inline]
    fn of<T: 'static>(&mut self) -> Option<&mut Option<T>> {
        (self as &mut dyn Any).downcast_mut()
    }
}

impl Request<'_> {
    #[inline]
    fn take_args<A: 'static>(&mut self) -> Result<A, Refused> {
        self.args.of::<A>().and_then(Option::take).ok_or_else(|| Refused::WrongType {
            subject: format!("the arguments of {:?}", self.name),
            expected: type_name::<A>(),
            found: self.args.holds(),
        })
    }

    fn wrong_answer(&self, found: &'static str) -> Refused {
        let subject = format!("the answer of {:?}", self.name);
        Refused::WrongType { subject, expected: self.answer.holds(), found }
    }

    /// Whether the sender takes no answer. If so, that is settled.
    #[inline]
    fn waive_answer(&mut self) -> bool {
        self.answer.of::<()>().map(|answer| *answer = Some(())).is_some()
    }
}

type Body<S> = dyn Fn(&mut S, &mut Cx<S>, Request) -> Result<(), CallError>;

/// A set of named handlers for an `S`. See [`Cx::overlay`].
pub struct Handlers<S> {
    by_name: IndexMap<Cow<'static, str>, Rc<Body<S>>, RandomState>,
    unknown: Option<Rc<Body<S>>>,
}

impl<S: Session> Handlers<S> {
    /// An empty set.
    pub fn new() -> Self {
        Self { by_name: IndexMap::default(), unknown: None }
    }

    /// Adds or replaces the handler for a name.
    pub fn define<A: 'static, T: 'static, R: Outcome<T>>(
        &mut self,
        name: Name<A, T>,
        handler: impl Fn(&mut S, &mut Cx<S>, A) -> R + 'static,
    ) {
        let body = move |me: &mut S, cx: &mut Cx<S>, mut request: Request| {
            if !request.waive_answer() && request.answer.of::<T>().is_none() {
                return Err(request.wrong_answer(type_name::<T>()).into());
            }
            let answer = handler(me, cx, request.take_args()?).into_result();
            let answer = answer.map_err(CallError::Failed)?;
            if TypeId::of::<T>() != TypeId::of::<()>()
                && let Some(pocket) = request.answer.of::<T>()
            {
                *pocket = Some(answer);
            }
            Ok(())
        };
        self.by_name.insert(name.0, Rc::new(body));
    }

    /// Takes the names that have no handler, with their arguments.
    pub fn on_unknown<R: Outcome>(
        &mut self,
        handler: impl Fn(&mut S, &mut Cx<S>, &str, Box<dyn Any>) -> R + 'static,
    ) {
        self.answer_unknown(move |me, cx, name, args| {
            handler(me, cx, name, args).into_result()?;
            Ok(Box::new(()))
        });
    }

    /// Like [`on_unknown`](Self::on_unknown), with an answer for callers.
    pub fn answer_unknown(
        &mut self,
        handler: impl Fn(&mut S, &mut Cx<S>, &str, Box<dyn Any>) -> Result<Box<dyn Any>> + 'static,
    ) {
        self.unknown = Some(Rc::new(move |me, cx, mut request| {
            let args = request.args.take_boxed().expect("arguments are taken once");
            let answer = handler(me, cx, request.name, args).map_err(CallError::Failed)?;
            if request.waive_answer() || request.answer.put_boxed(answer) {
                return Ok(());
            }
            Err(request.wrong_answer("the default handler's answer").into())
        }));
    }
}

impl<S: Session> Default for Handlers<S> {
    fn default() -> Self {
        Self::new()
    }
}

impl<S> fmt::Debug for Handlers<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.by_name.keys()).finish()
    }
}

/// A session's handlers, with its type erased.
#[derive(Default)]
pub(crate) struct Named(Option<(Box<dyn Any>, Dispatch)>);

type Dispatch = fn(&mut Core, Route, Request, Manner) -> Result<(), CallError>;

#[derive(Clone, Copy)]
enum Manner {
    Post,
    Call,
}

struct Layers<S> {
    own: Handlers<S>,
    overlay: Handlers<S>,
}

impl<S: Session> Layers<S> {
    fn find(core: &Core, index: u32, name: &str) -> Result<Rc<Body<S>>, Refused> {
        let named = core.sessions[index].extras.as_ref().and_then(|extras| extras.named.0.as_ref());
        let body = named.and_then(|(layers, _)| layers.downcast_ref()).and_then(|layers: &Self| {
            let Self { own, overlay } = layers;
            let body = overlay.by_name.get(name).or_else(|| own.by_name.get(name));
            body.or(overlay.unknown.as_ref()).or(own.unknown.as_ref())
        });
        body.cloned().ok_or_else(|| Refused::NoHandler(name.into()))
    }

    fn dispatch(
        core: &mut Core,
        route: Route,
        request: Request,
        manner: Manner,
    ) -> Result<(), CallError> {
        let name = request.name;
        let body = Self::find(core, route.to, name)?;
        match manner {
            Manner::Call => core.ask(route, name, move |me, cx| body(me, cx, request))?,
            Manner::Post => {
                core.deliver(route, name, move |me, cx| match body(me, cx, request) {
                    Err(CallError::Failed(error)) => Err(error),
                    // The receiver did nothing wrong, so the mistake is the sender's.
                    Err(mistake) => {
                        cx.core.blame_sender(route, name, mistake);
                        Ok(())
                    }
                    Ok(()) => Ok(()),
                });
                Ok(())
            }
        }
    }
}

impl Core {
    #[inline]
    fn dispatch_name(
        &mut self,
        route: Route,
        request: Request,
        manner: Manner,
    ) -> Result<(), CallError> {
        match self.sessions[route.to].extras.as_ref().and_then(|extras| extras.named.0.as_ref()) {
            Some(&(_, dispatch)) => dispatch(self, route, request, manner),
            None => Err(Refused::NoHandler(request.name.into()).into()),
        }
    }

    #[cold]
    fn blame_sender(&mut self, route: Route, name: &str, mistake: CallError) {
        let error = match mistake {
            CallError::Refused(refused) => refused.into(),
            other => other.into(),
        };
        self.fail(Route::from_kernel(route.from), &format!("its post of {name:?}"), error);
    }
}

impl<A: 'static, R: 'static> Name<A, R> {
    #[inline]
    fn request(
        &self,
        args: A,
        send: impl FnOnce(Request) -> Result<(), CallError>,
    ) -> Result<R, CallError> {
        let (mut args, mut answer) = (Some(args), None);
        send(Request { name: &self.0, args: &mut args, answer: &mut answer })?;
        Ok(answer.expect("a handler that succeeds leaves an answer"))
    }
}

impl<A: 'static, R: 'static> Event<()> for Name<A, R> {
    type Session = dyn Any;
    type Args = A;
    type Output = R;

    const HAS_KEY: bool = true;

    fn key(&self) -> EventKey {
        EventKey::Name(self.0.clone())
    }

    #[inline]
    fn deliver(self, core: &mut Core, route: Route, args: A) {
        let mut args = Some(args);
        let request = Request { name: &self.0, args: &mut args, answer: &mut None::<()> };
        if core.dispatch_name(route, request, Manner::Post).is_err() || args.is_some() {
            tracing::debug!(name = &*self.0, "no handler took this name");
            core.dead_letter(args);
        }
    }

    #[inline]
    fn ask(self, core: &mut Core, route: Route, args: A) -> Result<R, CallError> {
        if !core.sessions.is_free(route.to) {
            return Err(Refused::Busy.into());
        }
        self.request(args, |request| core.dispatch_name(route, request, Manner::Call))
    }
}

/// Named events.
impl<S: Session> Cx<'_, S> {
    fn layers(&mut self) -> &mut Layers<S> {
        let named = &mut self.core.sessions[self.route.to].extras().named;
        let (layers, _) = named.0.get_or_insert_with(|| {
            let layers = Layers::<S> { own: Handlers::new(), overlay: Handlers::new() };
            (Box::new(layers), Layers::<S>::dispatch)
        });
        layers.downcast_mut().expect("a session's type never changes")
    }

    /// Adds or replaces the handler for a name. One that is running finishes as it began.
    ///
    /// Arguments of another type never reach it. A caller gets [`Refused::WrongType`], and a session
    /// that posted them fails with that error.
    pub fn define<A: 'static, T: 'static, R: Outcome<T>>(
        &mut self,
        name: Name<A, T>,
        handler: impl Fn(&mut S, &mut Cx<S>, A) -> R + 'static,
    ) {
        self.layers().own.define(name, handler);
    }

    /// Removes the handler for a name, if there is one.
    pub fn undefine<A, R>(&mut self, name: Name<A, R>) {
        self.layers().own.by_name.swap_remove(name.as_str());
    }

    /// Takes the names that have no handler, with their arguments. Without such a default handler,
    /// those posts are dropped and those calls refused.
    pub fn on_unknown<R: Outcome>(
        &mut self,
        handler: impl Fn(&mut S, &mut Cx<S>, &str, Box<dyn Any>) -> R + 'static,
    ) {
        self.layers().own.on_unknown(handler);
    }

    /// Like [`on_unknown`](Self::on_unknown), with an answer for callers.
    pub fn answer_unknown(
        &mut self,
        handler: impl Fn(&mut S, &mut Cx<S>, &str, Box<dyn Any>) -> Result<Box<dyn Any>> + 'static,
    ) {
        self.layers().own.answer_unknown(handler);
    }

    /// Removes the default handler, if there is one.
    pub fn undefine_unknown(&mut self) {
        self.layers().own.unknown = None;
    }

    /// Lays a whole set of handlers over this session's own, in place of the last such set.
    ///
    /// A name is looked up in the overlay, then among the session's own handlers, and then goes to
    /// the overlay's default handler or the session's. A state machine's states are overlays.
    pub fn overlay(&mut self, handlers: Handlers<S>) {
        self.layers().overlay = handlers;
    }

    /// Runs this session's own handler for a name, here and now, with the present sender.
    ///
    /// This is how a wheel, a signal or a postback reaches a name:
    /// `|me, cx, line| cx.invoke(me, LINE, line.into())`.
    pub fn invoke<A: 'static, R: 'static>(
        &mut self,
        me: &mut S,
        name: Name<A, R>,
        args: A,
    ) -> Result<R, CallError> {
        let body = Layers::<S>::find(self.core, self.me(), name.as_str())?;
        name.request(args, |request| body(me, self, request))
    }
}
