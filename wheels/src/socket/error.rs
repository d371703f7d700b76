//! Why a socket could not be made.

use std::error::Error;
use std::time::Duration;
use std::{fmt, io};

/// The step at which making a socket failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SocketStep {
    /// Reading the text of an address. Trying again cannot help.
    Parse,
    /// Looking up a host's name.
    Resolve,
    /// Getting a socket from the OS, or having the poller watch it.
    Open,
    /// Setting an option, or the mode of a socket file.
    Configure,
    /// Giving the socket its local address.
    Bind,
    /// Starting to listen.
    Listen,
    /// Taking a connection from the backlog.
    Accept,
    /// Reaching the peer.
    Connect,
}

impl fmt::Display for SocketStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Parse => "parse",
            Self::Resolve => "resolve",
            Self::Open => "open",
            Self::Configure => "configure",
            Self::Bind => "bind",
            Self::Listen => "listen",
            Self::Accept => "accept",
            Self::Connect => "connect",
        })
    }
}

/// Why a socket could not be made. It prints as, for example,
/// `cannot listen on 127.0.0.1:80: bind: Address already in use (os error 98)`.
#[derive(Debug)]
pub struct SocketError {
    goal: SocketStep,
    address: String,
    fault: Fault,
}

impl SocketError {
    /// What failed.
    pub fn step(&self) -> SocketStep {
        self.fault.step
    }

    /// The address, as it was given.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// The kind of the [`cause`](Self::cause), such as `AddrInUse`, `ConnectionRefused` or `TimedOut`.
    pub fn kind(&self) -> io::ErrorKind {
        self.fault.cause.kind()
    }

    /// The error of the step that failed.
    pub fn cause(&self) -> &io::Error {
        &self.fault.cause
    }
}

impl fmt::Display for SocketError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { goal, address, fault: Fault { step, cause } } = self;
        let preposition =
            if matches!(goal, SocketStep::Listen | SocketStep::Accept) { "on" } else { "to" };
        write!(f, "cannot {goal} {preposition} {address}: ")?;
        if step != goal && *step != SocketStep::Parse {
            write!(f, "{step}: ")?;
        }
        cause.fmt(f)
    }
}

impl Error for SocketError {}

impl From<SocketError> for io::Error {
    fn from(error: SocketError) -> Self {
        Self::new(error.kind(), error)
    }
}

/// A failed step, before it is known what it was a step towards.
#[derive(Debug)]
pub(super) struct Fault {
    pub(super) step: SocketStep,
    pub(super) cause: io::Error,
}

impl Fault {
    pub(super) fn new(step: SocketStep, cause: impl Into<io::Error>) -> Self {
        Self { step, cause: cause.into() }
    }

    pub(super) fn timed_out(step: SocketStep, limit: Duration) -> Self {
        Self::new(
            step,
            io::Error::new(io::ErrorKind::TimedOut, format!("timed out after {limit:?}")),
        )
    }

    pub(super) fn towards(self, goal: SocketStep, address: impl ToString) -> SocketError {
        SocketError { goal, address: address.to_string(), fault: self }
    }

    /// Whether it says only that this machine cannot use such an address, as one without IPv6.
    pub(super) fn is_unusable_address(&self) -> bool {
        use libc::{EADDRNOTAVAIL, EAFNOSUPPORT, ENETUNREACH};
        matches!(self.cause.raw_os_error(), Some(EADDRNOTAVAIL | EAFNOSUPPORT | ENETUNREACH))
    }
}

/// Names the step that a result comes from.
pub(super) trait During<T> {
    fn during(self, step: SocketStep) -> Result<T, Fault>;
}

impl<T, E: Into<io::Error>> During<T> for Result<T, E> {
    fn during(self, step: SocketStep) -> Result<T, Fault> {
        self.map_err(|cause| Fault::new(step, cause))
    }
}
