//! A hook for wheels that must put something in order before the process stops, ends or reports.

use super::os;
use std::sync::OnceLock;

/// What is about to happen behind the loop's back. See [`wrap_interruptions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interruption {
    /// A signal ends or suspends the process: one that nobody watches, or a second INT or TERM.
    Signal,
    /// The kernel writes a line to stderr.
    Report,
}

/// Links are only ever added, so reading takes no lock.
struct Link {
    wrapper: fn(Interruption, &dyn Fn()),
    next: OnceLock<&'static Link>,
}

static FIRST: OnceLock<&'static Link> = OnceLock::new();

/// Has `wrapper` called for each interruption of this process from now on, on any thread. It must call
/// its second argument, which returns unless the process ends. Terminal wheels restore their
/// terminals this way.
///
/// # Safety
///
/// For [`Interruption::Signal`], `wrapper` runs in a signal handler. It must be async-signal-safe, and
/// must not panic.
pub unsafe fn wrap_interruptions(wrapper: fn(Interruption, &dyn Fn())) {
    let (link, mut last) = (&*Box::leak(Box::new(Link { wrapper, next: OnceLock::new() })), &FIRST);
    while last.set(link).is_err() {
        last = &last.wait().next;
    }
    use libc::{SIGABRT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
    let usual = [SIGABRT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP];
    usual.into_iter().filter(|&number| !os::is_ignored(number)).for_each(os::install_fallback);
}

/// Runs `action` inside all wrappers.
pub(crate) fn interrupt(kind: Interruption, action: &dyn Fn()) {
    fn enter(link: &OnceLock<&Link>, kind: Interruption, action: &dyn Fn()) {
        match link.get() {
            Some(link) => (link.wrapper)(kind, &|| enter(&link.next, kind, action)),
            None => action(),
        }
    }
    enter(&FIRST, kind, action);
}
