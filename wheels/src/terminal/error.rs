//! Why a terminal cannot be had.

use std::{fmt, io};

/// Why a wheel could not take a terminal.
#[derive(Debug)]
#[non_exhaustive]
pub enum TerminalError {
    /// The process has no terminal, as under cron or a service manager.
    NoTerminal,
    /// The descriptor is not a terminal, or is the master side of a pty.
    NotATerminal,
    /// Another wheel of this process has the terminal.
    InUse,
    /// The terminal could not be opened or set up.
    Io(io::Error),
}

impl fmt::Display for TerminalError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoTerminal => f.write_str("this process has no terminal"),
            Self::NotATerminal => f.write_str("the descriptor is not a terminal"),
            Self::InUse => f.write_str("the terminal is in use by another Screen or ReadLine"),
            Self::Io(error) => write!(f, "cannot set up the terminal: {error}"),
        }
    }
}

impl std::error::Error for TerminalError {}

impl From<io::Error> for TerminalError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<rustix::io::Errno> for TerminalError {
    fn from(error: rustix::io::Errno) -> Self {
        Self::Io(error.into())
    }
}
