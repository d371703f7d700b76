//! What a worker waits for, and what it gets.

use super::{End, LeaseId};
use std::time::Duration;

/// A request for an item, which waits until there is one. See [`RingClient::wait`](super::RingClient::wait).
#[derive(Clone, Debug)]
#[must_use]
pub struct Want {
    pub(super) paths: Vec<Vec<u8>>,
    pub(super) end: End,
    pub(super) timeout: Option<Duration>,
    pub(super) fate: Fate,
}

/// What becomes of the item.
#[derive(Clone, Debug)]
pub(super) enum Fate {
    Removed,
    Leased(Duration),
    Moved(Vec<u8>, End),
}

impl Want {
    /// The current item of this ring, however long it takes.
    pub fn shift(path: impl Into<Vec<u8>>) -> Self {
        Self::any([path], End::Front)
    }

    /// The item at one end of the first of these rings that has any.
    pub fn any(paths: impl IntoIterator<Item: Into<Vec<u8>>>, end: End) -> Self {
        Self {
            paths: paths.into_iter().map(Into::into).collect(),
            end,
            timeout: None,
            fate: Fate::Removed,
        }
    }

    /// Gives up after so long.
    pub fn within(self, timeout: impl Into<Option<Duration>>) -> Self {
        Self { timeout: timeout.into(), ..self }
    }

    /// Only borrows the item. Unless it is [acknowledged](super::Access::acknowledge) within `term`
    /// and before the worker stops, it returns to the end that it came from.
    pub fn leased(self, term: Duration) -> Self {
        Self { fate: Fate::Leased(term), ..self }
    }

    /// Moves the item to an end of another ring, and gets a copy.
    pub fn moved_to(self, path: impl Into<Vec<u8>>, end: End) -> Self {
        Self { fate: Fate::Moved(path.into(), end), ..self }
    }
}

/// The item that a [`Want`] has brought.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Taken {
    /// The ring that it came from.
    pub path: Vec<u8>,
    /// The item.
    pub value: Vec<u8>,
    /// What to acknowledge, if it is [leased](Want::leased).
    pub lease: Option<LeaseId>,
}
