//! Why a ring operation failed.

use std::fmt;

/// Why a ring operation failed. Nothing has changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RingError {
    /// The insert would pass the memory limit. Nothing is ever evicted to make room.
    Full {
        /// The limit, in bytes.
        limit: usize,
    },
    /// The insert would pass the quota of this path, which is the ring's own or an ancestor.
    OverQuota {
        /// The path that has the quota.
        path: Vec<u8>,
        /// The quota, in bytes.
        limit: usize,
    },
    /// Rings are turned off.
    Off,
    /// There is no such ring; an emptied ring disappears.
    NoRing,
    /// The ring has no item at that position.
    NoItem,
    /// No earlier step of the batch has left a value to carry.
    NothingCarried,
    /// The lease has ended, or is another session's.
    NoLease,
}

impl fmt::Display for RingError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Full { limit } => {
                write!(f, "the rings' memory limit of {limit} bytes is reached")
            }
            Self::OverQuota { path, limit } => {
                write!(f, "the quota of {limit} bytes for \"{}\" is reached", path.escape_ascii())
            }
            Self::Off => f.write_str("rings are turned off"),
            Self::NoRing => f.write_str("there is no such ring"),
            Self::NoItem => f.write_str("the ring has no item at that position"),
            Self::NothingCarried => f.write_str("no earlier step has left a value to carry"),
            Self::NoLease => f.write_str("the lease has ended or is not yours"),
        }
    }
}

impl std::error::Error for RingError {}
