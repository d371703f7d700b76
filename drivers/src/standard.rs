//! Descriptors that other processes share with us, such as the standard streams.
//!
//! Making one non-blocking would do so for the shell too, since a duplicate shares the flag.

use crate::{Descriptors, Driver, SysRW, sys};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, Mode, OFlags, fstat, open};
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

/// What a pipe that polls as writable is sure to take.
const SURE_ROOM: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };

/// The driver for one direction of a terminal, pipe, socket or file whose flags must stay as they are.
#[derive(Debug)]
pub struct Standard {
    inner: Option<SysRW>,
    is_input: bool,
    /// It blocks, so each call must be known to go through.
    must_poll: bool,
}

impl Standard {
    /// Reads from `fd`, which stays open.
    pub fn input(fd: impl AsFd) -> io::Result<Self> {
        Self::new(fd.as_fd(), true)
    }

    /// Writes to `fd`, which stays open.
    pub fn output(fd: impl AsFd) -> io::Result<Self> {
        sys::ignore_sigpipe();
        Self::new(fd.as_fd(), false)
    }

    fn new(fd: BorrowedFd, is_input: bool) -> io::Result<Self> {
        let kind = FileType::from_raw_mode(fstat(fd)?.st_mode);
        if kind == FileType::Socket {
            let inner = Some(SysRW::socket(fd.try_clone_to_owned()?));
            return Ok(Self { inner, is_input, must_poll: false });
        }
        let can_block = kind == FileType::Fifo || fd.is_terminal();
        let reopened = can_block.then(|| reopen(fd, is_input)).flatten();
        let must_poll = can_block && reopened.is_none();
        let fd = Some(reopened.map_or_else(|| fd.try_clone_to_owned(), Ok)?);
        let inner =
            if is_input { SysRW::pair_as_is(fd, None) } else { SysRW::pair_as_is(None, fd) };
        Ok(Self { inner: Some(inner), is_input, must_poll })
    }

    fn ready_driver(&mut self, wanted: PollFlags) -> io::Result<&mut SysRW> {
        let Descriptors { input, output } = self.descriptors();
        if let Some(fd) = input.or(output).filter(|_| self.must_poll) {
            let mut asked = [PollFd::new(&fd, wanted)];
            if rustix::io::retry_on_intr(|| poll(&mut asked, Some(&Timespec::default())))? == 0 {
                return Err(io::ErrorKind::WouldBlock.into());
            }
        }
        Ok(self.inner.as_mut().ok_or(io::ErrorKind::BrokenPipe)?)
    }
}

/// The same pipe or terminal with flags of its own. That needs Linux's `/proc`, and permission.
fn reopen(fd: BorrowedFd, is_input: bool) -> Option<OwnedFd> {
    let access = if is_input { OFlags::RDONLY } else { OFlags::WRONLY };
    let flags = access | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    open(format!("/proc/self/fd/{}", fd.as_raw_fd()), flags, Mode::empty()).ok()
}

impl Driver for Standard {
    fn read(&mut self, buffer: &mut Vec<u8>) -> io::Result<usize> {
        self.ready_driver(PollFlags::IN)?.read(buffer)
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let len = if self.must_poll { bytes.len().min(SURE_ROOM) } else { bytes.len() };
        self.ready_driver(PollFlags::OUT)?.write(&bytes[..len])
    }

    /// Closes only our own descriptor: others may still write to the stream.
    fn shutdown(&mut self) -> io::Result<()> {
        self.inner = None;
        Ok(())
    }

    fn descriptors(&self) -> Descriptors<'_> {
        let Descriptors { input, output } =
            self.inner.as_ref().map(SysRW::descriptors).unwrap_or_default();
        Descriptors {
            input: input.filter(|_| self.is_input),
            output: output.filter(|_| !self.is_input),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pipe_that_cannot_be_reopened_still_never_blocks() {
        let (reader, writer) = io::pipe().unwrap();
        let blocking = |input, output, is_input| Standard {
            inner: Some(SysRW::pair_as_is(input, output)),
            is_input,
            must_poll: true,
        };
        let (mut input, mut output) =
            (blocking(Some(reader.into()), None, true), blocking(None, Some(writer.into()), false));
        let written: usize = std::iter::from_fn(|| output.write(&[0; 1 << 20]).ok()).sum();
        let read: usize =
            std::iter::from_fn(|| input.read(&mut Vec::with_capacity(999)).ok()).sum();
        assert!(written >= SURE_ROOM && read == written);
    }
}
