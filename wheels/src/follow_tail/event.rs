//! What a followed file brings besides records.

use crate::WheelError;
use lenore_filters::FilterError;
use lenore_kernel::source::Io;
use std::cell::RefCell;
use std::error::Error;
use std::rc::Rc;
use std::{fmt, io};

/// Why a [`FollowTail`](super::FollowTail) reads from a file's first byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TailReset {
    /// There was no file before.
    Appeared,
    /// Another file has taken the name.
    Replaced,
    /// The file no longer holds what was read from it.
    Truncated,
}

impl fmt::Display for TailReset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Appeared => "the file has appeared",
            Self::Replaced => "the file was replaced",
            Self::Truncated => "the file was truncated",
        })
    }
}

/// Trouble with a followed file.
#[derive(Debug)]
#[non_exhaustive]
pub enum TailError {
    /// What has the name now cannot be followed. The wheel keeps its old file, and keeps trying.
    Open(io::Error),
    /// Reading failed. The wheel keeps trying.
    Read(io::Error),
    /// A file ended in a part of a record, which is lost. The wheel goes on with the next file.
    CutShort(FilterError),
    /// The wheel has closed, most likely because the filter refused the input.
    Closed(WheelError),
}

impl fmt::Display for TailError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Open(error) => write!(f, "cannot open: {error}"),
            Self::Read(error) => write!(f, "cannot read: {error}"),
            Self::CutShort(error) => write!(f, "the last record is lost: {error}"),
            Self::Closed(error) => write!(f, "no longer followed: {error}"),
        }
    }
}

impl Error for TailError {}

pub(super) type Handler<T> = Rc<dyn Fn(&mut Io, T)>;

/// The place for a handler, which may replace itself.
pub(super) struct Slot<T>(RefCell<Option<Handler<T>>>);

impl<T> Slot<T> {
    pub(super) fn empty() -> Self {
        Self(RefCell::new(None))
    }

    pub(super) fn set(&self, handler: Handler<T>) {
        self.0.replace(Some(handler));
    }

    pub(super) fn get(&self) -> Option<Handler<T>> {
        self.0.borrow().clone()
    }
}
