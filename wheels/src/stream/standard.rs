//! The process's own standard streams.

use super::{Kind, State, Stream};
use crate::ReadWrite;
use lenore_drivers::{Conn, Standard};
use lenore_kernel::{Cx, Session};
use rustix::event::{PollFd, PollFlags, poll};
use std::io;

/// The standard streams. Each may be a terminal, a pipe, a socket, a file or `/dev/null`, and none
/// is ever made non-blocking for those who share it.
impl<S: Session> ReadWrite<S> {
    /// The process's standard input. A line over the filter's limit comes in pieces.
    ///
    /// ```no_run
    /// # use {lenore_filters::*, lenore_kernel::*, lenore_wheels::*};
    /// struct Upper {
    ///     _stdin: ReadWrite<Self>,
    ///     stdout: ReadWrite<Self>,
    /// }
    ///
    /// impl Session for Upper {}
    ///
    /// # let _ = run(|cx| {
    /// let (stdin, stdout) = (ReadWrite::stdin(cx)?, ReadWrite::stdout(cx)?);
    /// stdin.input(Lines::default(), |me: &mut Upper, _, line| me.stdout.put(line.to_uppercase()));
    /// stdin.paced_by(&stdout);
    /// Ok(Upper { _stdin: stdin, stdout })
    /// # });
    /// ```
    #[track_caller]
    pub fn stdin(cx: &mut Cx<S>) -> io::Result<Self> {
        Self::with_kind(cx, Conn::new(Standard::input(io::stdin())?), Kind::Standard)
    }

    /// The process's standard output, written as lines unless it is given a filter.
    ///
    /// It holds its session only while output waits. That output has no deadline, even in a
    /// shutdown, so a slow pager loses nothing; pace its producers, for the hard cap still applies.
    #[track_caller]
    pub fn stdout(cx: &mut Cx<S>) -> io::Result<Self> {
        Self::standard_output(cx, Standard::output(io::stdout())?)
    }

    /// Like [`stdout`](Self::stdout), for the standard error.
    #[track_caller]
    pub fn stderr(cx: &mut Cx<S>) -> io::Result<Self> {
        Self::standard_output(cx, Standard::output(io::stderr())?)
    }

    #[track_caller]
    fn standard_output(cx: &mut Cx<S>, driver: Standard) -> io::Result<Self> {
        let wheel = Self::with_kind(cx, Conn::new(driver), Kind::Standard)?;
        wheel.stream.port.set_holding(false);
        Ok(wheel)
    }
}

impl Stream {
    #[cold]
    pub(super) fn hold_while_output_waits(&self, state: &mut State, waits: bool) {
        if std::mem::replace(&mut state.extras().holds_for_output, waits) != waits {
            self.port.set_holding(waits);
        }
    }
}

impl State {
    /// For a kernel that is dropped with output waiting. It blocks, as `println!` would.
    pub(super) fn write_to_the_end(&mut self) {
        let Some(conn) = &mut self.conn else { return };
        while self
            .output
            .write_to(&mut **conn)
            .is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
            && let Some(fd) = conn.descriptors().output
        {
            // After an interruption or an error, the write finds out.
            let _ = poll(&mut [PollFd::new(&fd, PollFlags::OUT)], None);
        }
    }
}
