//! Several handlers for one event.

use lenore_kernel::{Cx, Name, Outcome, Result, Session};
use std::cell::{Cell, RefCell};
use std::fmt;
use std::rc::Rc;

/// An ordered list of labelled handlers for one event. A clone is another handle to the same list.
///
/// Handlers that are added or moved during an event take their places from the next event on, so
/// none runs twice. One that is removed does not run. An error skips the rest and fails the session.
///
/// ```
/// # use {lenore_kernel::*, lenore_sessions::*};
/// const SAY: Name<String> = Name::new("say");
///
/// struct Bot(MultiDispatch<Self, String>);
///
/// impl Session for Bot {}
///
/// # let ended = run(|cx| {
/// let say = MultiDispatch::define(cx, SAY);
/// say.add("print", |_, _, text| println!("{text}"));
/// say.add("censor", |bot: &mut Bot, _, text| {
///     if text.contains("nevermore") {
///         bot.0.stop();
///     }
/// });
/// say.first("censor")?;
/// cx.defer(SAY, "nevermore".into());
/// Ok(Bot(say))
/// # });
/// # assert!(ended.is_success());
/// ```
pub struct MultiDispatch<S, A: ?Sized>(Rc<List<S, A>>);

/// A [`MultiDispatch`] has no handler with this label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoSuchLabel(pub String);

impl fmt::Display for NoSuchLabel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "no handler has the label {:?}", self.0)
    }
}

impl std::error::Error for NoSuchLabel {}

type Entries<S, A> = Vec<Rc<Entry<S, A>>>;
type Handler<S, A> = Box<dyn Fn(&mut S, &mut Cx<S>, &A) -> Result>;

struct List<S, A: ?Sized> {
    /// Copied on a change during an event, which goes on with the old order.
    entries: RefCell<Rc<Entries<S, A>>>,
    is_stopped: Cell<bool>,
}

struct Entry<S, A: ?Sized> {
    label: String,
    is_removed: Cell<bool>,
    handler: Handler<S, A>,
}

impl<S: Session, A: 'static> MultiDispatch<S, A> {
    /// An empty list that handles `name`, until [`Cx::undefine`] or another definition ends that.
    pub fn define(cx: &mut Cx<S>, name: Name<A>) -> Self {
        let list = Self::new();
        let handlers = list.clone();
        cx.define(name, move |me, cx, args| handlers.dispatch(me, cx, &args));
        list
    }
}

impl<S: Session, A: ?Sized> MultiDispatch<S, A> {
    /// An empty list, for [`dispatch`](Self::dispatch).
    pub fn new() -> Self {
        Self(Rc::new(List { entries: RefCell::default(), is_stopped: Cell::new(false) }))
    }

    /// Runs the handlers in order. This is how a wheel's records reach them.
    pub fn dispatch(&self, me: &mut S, cx: &mut Cx<S>, args: &A) -> Result {
        let entries = self.0.entries.borrow().clone();
        let outer = self.0.is_stopped.replace(false);
        let due = entries.iter().take_while(|_| !self.is_stopped());
        let mut due = due.filter(|entry| !entry.is_removed.get());
        let result = due.try_for_each(|entry| (entry.handler)(me, cx, args));
        self.0.is_stopped.set(outer);
        result
    }

    /// Adds a handler at the end, or in the place of the one that has this label.
    pub fn add<R: Outcome>(
        &self,
        label: impl Into<String>,
        handler: impl Fn(&mut S, &mut Cx<S>, &A) -> R + 'static,
    ) {
        let handler: Handler<S, A> =
            Box::new(move |me, cx, args| handler(me, cx, args).into_result());
        let entry = Rc::new(Entry { label: label.into(), is_removed: Cell::new(false), handler });
        match self.position(&entry.label) {
            Ok(at) => drop(self.edit(|entries| std::mem::replace(&mut entries[at], entry))),
            Err(_) => self.edit(|entries| entries.push(entry)),
        }
    }

    /// Removes a handler.
    pub fn remove(&self, label: &str) -> Result<(), NoSuchLabel> {
        let at = self.position(label)?;
        self.edit(|entries| entries.remove(at)).is_removed.set(true);
        Ok(())
    }

    /// Removes all handlers.
    pub fn clear(&self) {
        self.0.entries.take().iter().for_each(|entry| entry.is_removed.set(true));
    }

    /// The labels, in order.
    pub fn labels(&self) -> Vec<String> {
        self.0.entries.borrow().iter().map(|entry| entry.label.clone()).collect()
    }

    /// Skips the remaining handlers for the running event.
    pub fn stop(&self) {
        self.0.is_stopped.set(true);
    }

    /// Undoes [`stop`](Self::stop).
    pub fn go(&self) {
        self.0.is_stopped.set(false);
    }

    /// Whether the running event has been stopped.
    pub fn is_stopped(&self) -> bool {
        self.0.is_stopped.get()
    }

    /// Moves a handler to the front. The others keep their order.
    pub fn first(&self, label: &str) -> Result<(), NoSuchLabel> {
        self.shift(label, isize::MIN)
    }

    /// Moves a handler to the end. The others keep their order.
    pub fn last(&self, label: &str) -> Result<(), NoSuchLabel> {
        self.shift(label, isize::MAX)
    }

    /// Moves a handler one place towards the front, if it can.
    pub fn up(&self, label: &str) -> Result<(), NoSuchLabel> {
        self.shift(label, -1)
    }

    /// Moves a handler one place towards the end, if it can.
    pub fn down(&self, label: &str) -> Result<(), NoSuchLabel> {
        self.shift(label, 1)
    }

    /// Exchanges the places of two handlers.
    pub fn swap(&self, one: &str, other: &str) -> Result<(), NoSuchLabel> {
        let (one, other) = (self.position(one)?, self.position(other)?);
        self.edit(|entries| entries.swap(one, other));
        Ok(())
    }

    fn shift(&self, label: &str, by: isize) -> Result<(), NoSuchLabel> {
        let at = self.position(label)?;
        self.edit(|entries| {
            let entry = entries.remove(at);
            entries.insert(at.saturating_add_signed(by).min(entries.len()), entry);
        });
        Ok(())
    }

    fn position(&self, label: &str) -> Result<usize, NoSuchLabel> {
        let at = self.0.entries.borrow().iter().position(|entry| entry.label == label);
        at.ok_or_else(|| NoSuchLabel(label.into()))
    }

    fn edit<T>(&self, change: impl FnOnce(&mut Entries<S, A>) -> T) -> T {
        change(Rc::make_mut(&mut *self.0.entries.borrow_mut()))
    }
}

impl<S: Session, A: ?Sized> Default for MultiDispatch<S, A> {
    fn default() -> Self {
        Self::new()
    }
}

impl<S, A: ?Sized> Clone for MultiDispatch<S, A> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S: Session, A: ?Sized> fmt::Debug for MultiDispatch<S, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("MultiDispatch").field(&self.labels()).finish()
    }
}
