//! Opening a terminal.

use super::{TerminalError, TerminalSize};
use rustix::fs::{Mode, OFlags};
use rustix::{process, termios};
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

/// A terminal, opened anew. So it can be non-blocking while the shell's descriptor stays as it is.
#[derive(Debug)]
pub(crate) struct Tty {
    fd: OwnedFd,
    pub(super) identity: Identity,
}

/// Tells terminals apart, whatever names they were opened by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Identity {
    /// The one whose keys and resizes send us signals.
    Controlling,
    Other {
        file_system: rustix::fs::Dev,
        device: rustix::fs::Dev,
    },
}

impl Identity {
    pub(super) fn of(fd: BorrowedFd) -> Result<Self, TerminalError> {
        // Opening a master by its name would make a new pty.
        if !fd.is_terminal() || rustix::pty::ptsname(fd, Vec::new()).is_ok() {
            return Err(TerminalError::NotATerminal);
        }
        // Only the controlling terminal answers this, if only to say that no group is in front.
        if termios::tcgetpgrp(fd) != Err(rustix::io::Errno::NOTTY) {
            return Ok(Self::Controlling);
        }
        let stat = rustix::fs::fstat(fd)?;
        Ok(Self::Other { file_system: stat.st_dev, device: stat.st_rdev })
    }
}

impl Tty {
    /// The terminal on standard input, or else the controlling one.
    pub(crate) fn own() -> Result<Self, TerminalError> {
        match Self::given(io::stdin().as_fd()) {
            Err(TerminalError::NotATerminal) => Self::controlling(),
            opened => opened,
        }
    }

    /// The terminal that `fd` is open on.
    pub(crate) fn given(fd: BorrowedFd) -> Result<Self, TerminalError> {
        let identity = Identity::of(fd)?;
        match termios::ttyname(fd, Vec::new()).and_then(open) {
            Ok(fd) => Ok(Self { fd, identity }),
            // After `su`, the device's own file belongs to another user.
            Err(_) if identity == Identity::Controlling => Self::controlling(),
            Err(error) => Err(error.into()),
        }
    }

    fn controlling() -> Result<Self, TerminalError> {
        use rustix::io::Errno;
        match open(c"/dev/tty") {
            Ok(fd) => Ok(Self { fd, identity: Identity::Controlling }),
            Err(Errno::NXIO | Errno::NOENT) => Err(TerminalError::NoTerminal),
            Err(error) => Err(error.into()),
        }
    }

    pub(super) fn is_controlling(&self) -> bool {
        self.identity == Identity::Controlling
    }

    /// Whether the shell has given the terminal to another job. Async-signal-safe.
    pub(super) fn is_in_background(&self) -> bool {
        self.is_controlling()
            && termios::tcgetpgrp(self).is_ok_and(|group| group != process::getpgrp())
    }

    pub(super) fn size(&self) -> TerminalSize {
        let (columns, rows) =
            termios::tcgetwinsize(self).map_or((0, 0), |it| (it.ws_col, it.ws_row));
        let or = |known, usual| if known == 0 { usual } else { known };
        TerminalSize { columns: or(columns, 80), rows: or(rows, 24) }
    }
}

impl AsFd for Tty {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

fn open(path: impl rustix::path::Arg) -> rustix::io::Result<OwnedFd> {
    let flags = OFlags::RDWR | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    rustix::fs::open(path, flags, Mode::empty())
}
