//! A pseudo-terminal for a child, and the driver for our end of it.

use lenore_drivers::{Conn, Descriptors, Driver, SysRW};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags, open};
use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{
    OptionalActions, SpecialCodeIndex, Winsize, tcgetattr, tcsetattr, tcsetwinsize,
};
use std::ffi::CString;
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;

/// More than a pty can hold. Asked how much it does hold, it counts only the first 4 KiB.
const CAPACITY: usize = 256 << 10;

/// The kind of terminal for [`RunBuilder::pty`](super::RunBuilder::pty). It has 80 columns and 24
/// rows unless told otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pty {
    is_raw: bool,
    columns: u16,
    rows: u16,
}

impl Pty {
    /// Passes every byte unchanged, both ways. It has no way to say that the input has ended.
    pub const fn raw() -> Self {
        Self { is_raw: true, ..Self::cooked() }
    }

    /// A terminal as a person has it. It echoes, turns Ctrl-C into INT and LF into CRLF, and cuts
    /// lines of input at the OS's limit. Ending the child's input types Ctrl-D.
    pub const fn cooked() -> Self {
        Self { is_raw: false, columns: 80, rows: 24 }
    }

    /// Sets the size at the start. [`Run::resize`](super::Run::resize) changes it.
    #[must_use]
    pub const fn size(self, columns: u16, rows: u16) -> Self {
        Self { columns, rows, ..self }
    }

    pub(super) fn open(self) -> io::Result<Terminal> {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY;
        #[cfg(target_os = "linux")]
        let flags = flags | OpenptFlags::CLOEXEC;
        let master = openpt(flags)?;
        if !cfg!(target_os = "linux") {
            fcntl_setfd(&master, FdFlags::CLOEXEC)?;
        }
        grantpt(&master)?;
        unlockpt(&master)?;
        let path = ptsname(&master, Vec::new())?;
        let slave = open(&path, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
        let mut modes = tcgetattr(&slave)?;
        let end_key = (!self.is_raw).then(|| modes.special_codes[SpecialCodeIndex::VEOF]);
        if self.is_raw {
            modes.make_raw();
            tcsetattr(&slave, OptionalActions::Now, &modes)?;
        }
        resize(&master, self.columns, self.rows)?;
        Ok(Terminal { master, slave, path, end_key })
    }
}

pub(super) fn resize(master: &OwnedFd, columns: u16, rows: u16) -> io::Result<()> {
    Ok(tcsetwinsize(master, Winsize { ws_col: columns, ws_row: rows, ws_xpixel: 0, ws_ypixel: 0 })?)
}

pub(super) struct Terminal {
    pub(super) master: OwnedFd,
    pub(super) slave: OwnedFd,
    pub(super) path: CString,
    end_key: Option<u8>,
}

impl Terminal {
    /// Our end of one direction, and the child's.
    pub(super) fn ends(&self, we_write: bool) -> io::Result<(Conn, OwnedFd)> {
        let master = Some(self.master.try_clone()?);
        let driver = if we_write { SysRW::pair(None, master) } else { SysRW::pair(master, None) }?;
        let end_key = self.end_key.filter(|_| we_write);
        Ok((Conn::new(Master { driver, end_key, is_mid_line: false }), self.slave.try_clone()?))
    }
}

/// Makes one direction of a master behave like a pipe.
struct Master {
    driver: SysRW,
    end_key: Option<u8>,
    is_mid_line: bool,
}

/// How a master says that nobody has the terminal open any more.
fn is_hang_up(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::EIO)
}

impl Driver for Master {
    fn read(&mut self, buffer: &mut Vec<u8>) -> io::Result<usize> {
        self.driver.read(buffer).or_else(|error| is_hang_up(&error).then_some(0).ok_or(error))
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let len = self.driver.write(bytes).map_err(|error| match is_hang_up(&error) {
            true => ErrorKind::BrokenPipe.into(),
            false => error,
        })?;
        self.is_mid_line = bytes[..len].last().map_or(self.is_mid_line, |&last| last != b'\n');
        Ok(len)
    }

    /// Waits for room for the end key, since `shutdown` cannot wait.
    fn flush(&mut self) -> io::Result<()> {
        let (Some(_), Some(master)) = (self.end_key, self.descriptors().output) else {
            return Ok(());
        };
        let mut fds = [PollFd::new(&master, PollFlags::OUT)];
        match retry_on_intr(|| poll(&mut fds, Some(&Timespec::default())))? {
            0 => Err(ErrorKind::WouldBlock.into()),
            _ => Ok(()),
        }
    }

    fn shutdown(&mut self) -> io::Result<()> {
        if let Some(key) = self.end_key {
            // In the middle of a line, the first only sends the line.
            self.write(&[key; 2][..1 + usize::from(self.is_mid_line)])?;
        }
        self.driver.shutdown()
    }

    fn descriptors(&self) -> Descriptors<'_> {
        self.driver.descriptors()
    }

    fn readable_len(&self) -> Option<usize> {
        Some(CAPACITY)
    }
}
