//! Moving bytes from one socket to another without copying them through this process.

use std::io;
use std::os::fd::BorrowedFd;

/// The pipe that spliced bytes pass through. It is empty between calls, so one serves all sockets.
#[derive(Debug)]
pub struct Splicer {
    reader: io::PipeReader,
    writer: io::PipeWriter,
}

impl Splicer {
    /// Fails where the OS cannot splice.
    pub fn new() -> io::Result<Self> {
        if !cfg!(target_os = "linux") {
            return Err(io::ErrorKind::Unsupported.into());
        }
        // A splice has no flag against it.
        crate::sys::ignore_sigpipe();
        io::pipe().map(|(reader, writer)| Self { reader, writer })
    }

    /// Takes at most `limit` bytes from one non-blocking socket and says how many, as a read would.
    /// Those that the other socket does not take at once are appended to `rest`.
    #[cfg(target_os = "linux")]
    pub fn transfer(
        &self,
        (from, to): (BorrowedFd, BorrowedFd),
        limit: usize,
        rest: &mut Vec<u8>,
    ) -> io::Result<usize> {
        use io::Read;
        use rustix::pipe::{SpliceFlags, splice};
        let len = splice(from, None, &self.writer, None, limit, SpliceFlags::NONBLOCK)?;
        // An error comes up again when the rest is written.
        let sent = splice(&self.reader, None, to, None, len, SpliceFlags::NONBLOCK).unwrap_or(0);
        (&self.reader).take((len - sent) as u64).read_to_end(rest)?;
        Ok(len)
    }

    /// There is no splicer to call this on.
    #[cfg(not(target_os = "linux"))]
    pub fn transfer(
        &self,
        _: (BorrowedFd, BorrowedFd),
        _: usize,
        _: &mut Vec<u8>,
    ) -> io::Result<usize> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
