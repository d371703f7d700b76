//! Why a wheel failed.

use lenore_filters::FilterError;
use std::error::Error;
use std::time::Duration;
use std::{fmt, io};

/// Why a [`ReadWrite`](crate::ReadWrite) is closing.
#[derive(Debug)]
#[non_exhaustive]
pub enum WheelError {
    /// Reading failed. Queued output is lost.
    Read(io::Error),
    /// Writing failed. Queued output is lost; the input that had arrived was delivered first.
    Write(io::Error),
    /// The filter refused the input. Output still works until the wheel closes.
    Filter(FilterError),
    /// The output queue grew past its hard cap, and is lost.
    Overflow {
        /// The cap, in bytes.
        cap: usize,
    },
    /// All the kernel's buffers together were over their limit, and this wheel held the most.
    OverBudget {
        /// The limit, in bytes.
        limit: usize,
    },
    /// Nothing was read or written for this long. Output still works until the wheel closes.
    Idle(Duration),
}

impl WheelError {
    /// Whether the peer just went away or fell silent, which happens to every server all day.
    pub fn is_routine(&self) -> bool {
        use io::ErrorKind::*;
        match self {
            Self::Read(error) | Self::Write(error) => matches!(
                error.kind(),
                ConnectionReset | ConnectionAborted | BrokenPipe | NotConnected | UnexpectedEof
            ),
            Self::Idle(_) => true,
            _ => false,
        }
    }
}

impl fmt::Display for WheelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read(error) => write!(f, "cannot read: {error}"),
            Self::Write(error) => write!(f, "cannot write: {error}"),
            Self::Filter(error) => error.fmt(f),
            Self::Overflow { cap } => write!(f, "more than {cap} bytes of output are waiting"),
            Self::OverBudget { limit } => {
                write!(f, "it holds the most of over {limit} bytes in all buffers")
            }
            Self::Idle(limit) => write!(f, "idle for {limit:?}"),
        }
    }
}

impl Error for WheelError {}
