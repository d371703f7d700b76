//! What a descriptor is ready for.

use std::ops::{BitOr, BitOrAssign};

/// What to wait for on a descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interest {
    /// Input, or its end.
    Read,
    /// Room for output.
    Write,
    /// Either of those.
    ReadWrite,
    /// Urgent data, such as TCP's out-of-band byte.
    #[cfg(target_os = "linux")]
    Priority,
}

impl Interest {
    pub(super) fn to_mio(self) -> mio::Interest {
        match self {
            Self::Read => mio::Interest::READABLE,
            Self::Write => mio::Interest::WRITABLE,
            Self::ReadWrite => mio::Interest::READABLE | mio::Interest::WRITABLE,
            #[cfg(target_os = "linux")]
            Self::Priority => mio::Interest::PRIORITY,
        }
    }
}

/// Why a [`Source`](super::Source) is woken: a set of flags.
///
/// The descriptor's flags are edge-triggered hints. They may be spurious, and another is promised
/// only after an operation would have blocked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ready(u8);

impl Ready {
    /// No news.
    pub const NONE: Self = Self(0);
    /// Try to read.
    pub const READ: Self = Self(1);
    /// Try to write.
    pub const WRITE: Self = Self(1 << 1);
    /// Input has an end or an error, so a short read does not mean that it is drained.
    pub const CLOSED: Self = Self(1 << 2);
    /// Urgent data has come.
    pub const PRIORITY: Self = Self(1 << 3);
    /// The time given to [`Io::set_deadline`](super::Io::set_deadline) has come.
    pub const DEADLINE: Self = Self(1 << 4);
    /// The answer to [`Io::resume`](super::Io::resume).
    pub const RESUMED: Self = Self(1 << 5);
    /// The descriptor has an error, such as a reset by the peer.
    pub const ERROR: Self = Self(1 << 6);

    /// Whether any of `flags` is set.
    #[inline]
    pub fn has(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }

    #[inline]
    pub(super) fn from_event(event: &mio::event::Event) -> Self {
        let flag = |is_set: bool, flags: Self| if is_set { flags } else { Self::NONE };
        flag(event.is_readable(), Self::READ)
            | flag(event.is_writable() || event.is_write_closed(), Self::WRITE)
            | flag(event.is_read_closed(), Self::READ | Self::CLOSED)
            | flag(event.is_error(), Self::READ | Self::WRITE | Self::CLOSED | Self::ERROR)
            | flag(event.is_priority(), Self::PRIORITY)
    }
}

impl BitOr for Ready {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Ready {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
