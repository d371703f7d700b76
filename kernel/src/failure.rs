//! What happens when a handler returns an error or panics.

use crate::core::Core;
use crate::event::Route;
use crate::inspect::brief;
use crate::session::Flags;
use crate::signal::{Interruption, Payload, interrupt};
use crate::{Cause, Error, Reason, Refused, SessionId, Signal};
use std::any::Any;
use std::fmt::{self, Write as _};
use std::io::Write as _;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A handler's error or panic, and where it happened. It is the argument of [`Signal::Die`].
#[derive(Clone, Debug)]
pub struct Failure(Arc<Details>);

#[derive(Debug)]
struct Details {
    error: Error,
    session: SessionId,
    session_type: &'static str,
    handler: Box<str>,
    sender: SessionId,
}

impl Failure {
    /// The error itself; a [`Panicked`] for a panic.
    pub fn error(&self) -> &(dyn std::error::Error + Send + Sync + 'static) {
        &*self.0.error
    }

    /// The session that failed.
    pub fn session(&self) -> SessionId {
        self.0.session
    }

    /// The full name of the handler that was running. `Display` shortens it.
    pub fn handler(&self) -> &str {
        &self.0.handler
    }

    /// Who sent the event.
    pub fn sender(&self) -> SessionId {
        self.0.sender
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { error, session, session_type, handler, .. } = &*self.0;
        write!(f, "{} {session} failed in {}: {error}", brief(session_type), brief(handler))
    }
}

impl std::error::Error for Failure {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.error.source()
    }
}

/// A panic, as an error.
#[derive(Debug)]
pub struct Panicked(Box<str>);

impl Panicked {
    #[cold]
    pub(crate) fn new(payload: Box<dyn Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied());
        let panicked = Self(text.unwrap_or("a value that is not text").into());
        // Dropping a payload can panic again, and so on for ever.
        std::mem::forget(catch_unwind(AssertUnwindSafe(|| drop(payload))));
        panicked
    }

    /// The panic's message.
    pub fn message(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Panicked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "panicked: {}", self.0)
    }
}

impl std::error::Error for Panicked {}

#[cold]
#[inline(never)]
pub(crate) fn panic_error(payload: Box<dyn Any + Send>) -> Error {
    Box::new(Panicked::new(payload))
}

impl Core {
    /// Fails a session. DIE is raised for it once no handler is running.
    #[cold]
    #[inline(never)]
    pub(crate) fn fail(&mut self, route: Route, handler: &str, error: Error) {
        self.failure(route, handler, error);
    }

    /// Like `fail`, for a caller that is to hear of the failure too.
    #[cold]
    pub(crate) fn failure(&mut self, route: Route, handler: &str, error: Error) -> Failure {
        let (index, flags) = (route.to, self.sessions[route.to].flags);
        let refused_by_stop =
            self.is_stopping(index) && error.downcast_ref() == Some(&Refused::Stopping);
        let failure = Failure(Arc::new(Details {
            error,
            session: self.sessions.id(index),
            session_type: self.sessions.type_name(index),
            handler: handler.into(),
            sender: self.sessions.id(route.from),
        }));
        if refused_by_stop {
            // A hook that restarts children with `?` has done nothing wrong.
            tracing::debug!(%failure);
        } else if self.sessions.is_occupied(index)
            && !flags.has(Flags::STOPPING)
            && !flags.has(Flags::FAILING)
        {
            self.sessions[index].flags.set(Flags::FAILING);
            self.failures.push_back(failure.clone());
            self.shared.attention.set(true);
        } else if self.sessions.is_occupied(index) {
            self.report(&failure);
        } else {
            self.warn(&failure);
        }
        failure
    }

    pub(crate) fn raise_die(&mut self, failure: Failure) {
        let id = failure.session();
        self.sessions[id.index].flags.clear(Flags::FAILING);
        let reached = self.sessions.leaves_first(id.index);
        let handled =
            self.tell_signal_watchers(&reached, Signal::Die, Payload::new(failure.clone()));
        if handled && !self.sessions[id.index].flags.has(Flags::FAILING) {
            tracing::info!(%failure, "DIE was handled");
            return self.give_notices(id.index);
        }
        self.report(&failure);
        // If the DIE handler failed too, that is reported and not raised again.
        self.take_failure(id);
        self.stop_subtree(id, Cause::Failed(failure));
    }

    /// Reports and returns a failure for which DIE has not been raised yet.
    pub(crate) fn take_failure(&mut self, id: SessionId) -> Option<Failure> {
        if !self.sessions[id.index].flags.has(Flags::FAILING) {
            return None;
        }
        self.sessions[id.index].flags.clear(Flags::FAILING);
        let at = self.failures.iter().position(|failure| failure.session() == id)?;
        self.failures.remove(at).inspect(|failure| self.report(failure))
    }

    fn report(&mut self, failure: &Failure) {
        if self.sessions[failure.session().index].flags.has(Flags::MAIN) {
            write_line(failure);
            self.begin_shutdown(Reason::Failed(failure.clone()));
        } else {
            self.warn(failure);
        }
    }

    /// Runs code that may drop the user's values, where no session is to blame for a panic.
    #[inline]
    pub(crate) fn guard(&mut self, action: impl FnOnce(&mut Core)) {
        if let Err(payload) = catch_unwind(AssertUnwindSafe(|| action(self))) {
            self.warn(format_args!("a destructor {}", Panicked::new(payload)));
        }
    }

    #[inline]
    pub(crate) fn dispose<T>(&mut self, value: T) {
        self.guard(|_| drop(value));
    }

    pub(crate) fn warn(&mut self, message: impl fmt::Display) {
        self.reporter.warn(&message, Instant::now());
    }
}

const REPORTS_PER_WINDOW: u32 = 10;
const WINDOW: Duration = Duration::from_secs(1);

/// Keeps a storm of failures from flooding stderr, and says how many it left out.
#[derive(Default)]
pub(crate) struct Reporter {
    window_start: Option<Instant>,
    in_window: u32,
}

impl Reporter {
    fn warn(&mut self, message: &dyn fmt::Display, now: Instant) {
        self.close_window(now);
        self.window_start.get_or_insert(now);
        self.in_window = self.in_window.saturating_add(1);
        if self.in_window <= REPORTS_PER_WINDOW {
            write_line(message);
        }
    }

    pub(crate) fn has_left_out(&self) -> bool {
        self.in_window > REPORTS_PER_WINDOW
    }

    pub(crate) fn close_window(&mut self, now: Instant) {
        if self.window_start.is_some_and(|start| now - start >= WINDOW) {
            self.flush();
        }
    }

    pub(crate) fn flush(&mut self) {
        if self.has_left_out() {
            let left_out = self.in_window - REPORTS_PER_WINDOW;
            write_line(&format_args!("{left_out} more reports were left out"));
        }
        *self = Self::default();
    }
}

/// Messages may quote a peer's text, so control characters are escaped.
pub(crate) fn write_line(message: &dyn fmt::Display) {
    let mut line = String::from("lenore: ");
    for character in message.to_string().chars() {
        match character.is_control() {
            true => drop(write!(line, "{}", character.escape_default())),
            false => line.push(character),
        }
    }
    tracing::warn!("{}", &line["lenore: ".len()..]);
    line.push('\n');
    // There is nowhere left to report a closed stderr.
    interrupt(Interruption::Report, &|| drop(std::io::stderr().write_all(line.as_bytes())));
}
