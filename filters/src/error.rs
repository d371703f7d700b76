//! Why a filter gave up.

use std::borrow::Cow;
use std::error::Error;
use std::fmt;
use std::time::Duration;

/// Why a filter could not read or write a record.
#[derive(Debug)]
#[non_exhaustive]
pub enum FilterError {
    /// A record is longer than the filter allows.
    TooLong {
        /// The limit, in bytes.
        limit: usize,
    },
    /// A record took longer to arrive than the filter allows.
    TimedOut {
        /// The limit.
        limit: Duration,
    },
    /// The input breaks the protocol in the way described.
    Malformed(Cow<'static, str>),
    /// The filter cannot write this item, for the reason given.
    Unwritable(Cow<'static, str>),
    /// An error of the filter's own.
    Other(Box<dyn Error + Send + Sync>),
}

impl fmt::Display for FilterError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLong { limit } => write!(f, "a record is over the limit of {limit} bytes"),
            Self::TimedOut { limit } => write!(f, "a record is unfinished after {limit:?}"),
            Self::Malformed(why) => write!(f, "malformed input: {why}"),
            Self::Unwritable(why) => write!(f, "the filter cannot write this item: {why}"),
            Self::Other(error) => error.fmt(f),
        }
    }
}

impl Error for FilterError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Other(error) => error.source(),
            _ => None,
        }
    }
}
