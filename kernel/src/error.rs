//! The errors of the kernel's own calls.

use crate::Failure;
use std::fmt;

/// Any error, so that `?` works in every handler.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// What a fallible handler or a start function returns.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why the kernel turned a request down. Nothing has changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refused {
    /// The session has stopped, or the target is the kernel, which has no handlers.
    Gone,
    /// Nobody has this alias.
    NoAlias(String),
    /// Another session has this alias.
    AliasTaken(String),
    /// The alias, timer or child belongs to another session.
    NotOwner,
    /// The session is in a handler, and cannot be entered twice.
    Busy,
    /// The session is stopping, or the kernel is shutting down.
    Stopping,
    /// The session is already a child of the kernel, or on its way there.
    Detached,
    /// The timer has fired or was cancelled.
    NoTimer,
    /// The count with this tag is zero.
    NoCount(String),
    /// The session has no handler for this name, and no default handler.
    NoHandler(String),
    /// A session, argument or answer is not of the type that was asked for.
    WrongType {
        /// What has the wrong type.
        subject: String,
        /// The type that was needed.
        expected: &'static str,
        /// The type that was there.
        found: &'static str,
    },
    /// The number is not that of a signal which a program can catch.
    NoSignal(i32),
}

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gone => f.write_str("the session is gone"),
            Self::NoAlias(alias) => write!(f, "no session has the alias {alias:?}"),
            Self::AliasTaken(alias) => write!(f, "another session has the alias {alias:?}"),
            Self::NotOwner => f.write_str("it belongs to another session"),
            Self::Busy => f.write_str("the session is already in a handler"),
            Self::Stopping => f.write_str("the session is stopping"),
            Self::Detached => f.write_str("the session is already detached"),
            Self::NoTimer => f.write_str("the timer is not pending"),
            Self::NoCount(tag) => write!(f, "the count {tag:?} is zero"),
            Self::NoHandler(name) => write!(f, "the session has no handler for {name:?}"),
            Self::WrongType { subject, expected, found } => {
                write!(f, "{subject}: expected `{expected}`, found `{found}`")
            }
            Self::NoSignal(number) => write!(f, "signal {number} cannot be caught"),
        }
    }
}

impl std::error::Error for Refused {}

/// Why a call brought no answer.
#[derive(Debug)]
#[non_exhaustive]
pub enum CallError {
    /// The handler did not run.
    Refused(Refused),
    /// The handler panicked, which also fails its session.
    Panicked(Failure),
    /// A named handler returned this error. Its session runs on.
    Failed(Error),
}

impl From<Refused> for CallError {
    fn from(refused: Refused) -> Self {
        Self::Refused(refused)
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(refused) => refused.fmt(f),
            Self::Panicked(failure) => failure.fmt(f),
            Self::Failed(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for CallError {}
