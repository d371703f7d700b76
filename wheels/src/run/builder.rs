//! A child process that has not started yet.

use super::spawn::{Plan, spawn};
use super::surroundings::{Surroundings, c_string};
use super::{Job, OnExit, Run, blame};
use crate::stream::Kind;
use crate::{Pace, Pacer, ReadWrite};
use lenore_drivers::{Marks, SysRW};
use lenore_filters::{Filter, FilterError, Put};
use lenore_kernel::source::{Process, Reach};
use lenore_kernel::{Cx, Outcome, Session};
use std::any::type_name_of_val;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::process::ExitStatus;
use std::{fmt, io};

type Setup<S> = Box<dyn FnOnce(&ReadWrite<S>)>;

/// A child process that has not started yet.
///
/// Unless told otherwise, it reads nothing and shares our stdout, stderr, folder and environment.
#[must_use = "call `spawn`"]
pub struct RunBuilder<'c, 'k, S> {
    cx: &'c mut Cx<'k, S>,
    words: Vec<OsString>,
    surroundings: Surroundings,
    feed: Option<Result<Vec<u8>, FilterError>>,
    stdin: Option<Setup<S>>,
    stdout: Option<Setup<S>>,
    stderr: Option<Setup<S>>,
    merges_stderr: bool,
    paces: Vec<Pace>,
    on_exit: Option<OnExit>,
}

impl<S: Session> Run<S> {
    /// A program and its arguments. No shell sees them.
    pub fn command<'c, 'k>(
        cx: &'c mut Cx<'k, S>,
        words: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> RunBuilder<'c, 'k, S> {
        RunBuilder {
            cx,
            words: words.into_iter().map(|word| word.as_ref().into()).collect(),
            surroundings: Surroundings::default(),
            feed: None,
            stdin: None,
            stdout: None,
            stderr: None,
            merges_stderr: false,
            paces: Vec::new(),
            on_exit: None,
        }
    }

    /// A line for `/bin/sh`. Keep users' text out of it, and [`feed`](RunBuilder::feed) it instead.
    pub fn shell<'c, 'k>(cx: &'c mut Cx<'k, S>, line: impl AsRef<OsStr>) -> RunBuilder<'c, 'k, S> {
        Self::command(cx, ["/bin/sh".as_ref(), "-c".as_ref(), line.as_ref()])
    }
}

impl<S: Session> RunBuilder<'_, '_, S> {
    /// Sets a variable for the child. A changed `PATH` is the one that is searched for the program.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.surroundings.changes.insert(name.as_ref().into(), Some(value.as_ref().into()));
        self
    }

    /// Sets several variables.
    pub fn envs(
        self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        variables.into_iter().fold(self, |run, (name, value)| run.env(name, value))
    }

    /// Keeps a variable from the child.
    pub fn env_remove(mut self, name: impl AsRef<OsStr>) -> Self {
        self.surroundings.changes.insert(name.as_ref().into(), None);
        self
    }

    /// Leaves the child only the variables that are set after this. Without a `PATH`, the program is
    /// searched for in `/bin` and `/usr/bin`.
    pub fn env_clear(mut self) -> Self {
        self.surroundings.is_cleared = true;
        self.surroundings.changes.clear();
        self
    }

    /// Starts the child in `folder`. A relative path to the program counts from there.
    pub fn current_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.surroundings.folder = Some(folder.as_ref().into());
        self
    }

    /// Writes this text or these bytes to the child's standard input, then closes it.
    pub fn feed(mut self, input: impl Put) -> Self {
        let mut bytes = Vec::new();
        self.feed = Some(input.item().write_to(&mut bytes).map(|()| bytes));
        self
    }

    /// Gives the child a standard input that [`Run::stdin`] writes to through `filter`.
    pub fn stdin(mut self, filter: impl Filter) -> Self {
        self.stdin = Some(Box::new(|wheel| wheel.output(filter)));
        self
    }

    /// Takes the child's standard output.
    pub fn stdout<F: Filter, R: Outcome>(
        mut self,
        filter: F,
        handler: impl Fn(&mut S, &mut Cx<S>, F::Record<'_>) -> R + 'static,
    ) -> Self {
        self.stdout = Some(Box::new(|wheel| wheel.input(filter, handler)));
        self
    }

    /// Takes the child's standard error. Nothing orders it against the standard output.
    pub fn stderr<F: Filter, R: Outcome>(
        mut self,
        filter: F,
        handler: impl Fn(&mut S, &mut Cx<S>, F::Record<'_>) -> R + 'static,
    ) -> Self {
        self.stderr = Some(Box::new(|wheel| wheel.input(filter, handler)));
        self
    }

    /// Sends the child's standard error where its standard output goes, like `2>&1`.
    pub fn merge_stderr(mut self) -> Self {
        self.merges_stderr = true;
        self
    }

    /// Takes the final event, which follows all output.
    pub fn on_exit<R: Outcome>(
        mut self,
        handler: impl FnOnce(&mut S, &mut Cx<S>, ExitStatus) -> R + 'static,
    ) -> Self {
        let name = type_name_of_val(&handler);
        self.on_exit =
            Some(Box::new(move |io, status| io.deliver(name, |me, cx| handler(me, cx, status))));
        self
    }

    /// Reads from the child only while `sink` is not high. Many wheels may share a sink.
    pub fn paced_by(mut self, sink: &impl Pacer) -> Self {
        self.paces.push(sink.pace());
        self
    }

    /// Starts the child, in a process group of its own. A program that cannot be run is an error
    /// here, and the error names it.
    #[track_caller]
    pub fn spawn(self) -> io::Result<Run<S>> {
        let name = self.words.first().map(|word| word.display().to_string()).unwrap_or_default();
        self.start(&name).map_err(|error| blame(format_args!("cannot run {name:?}"), error))
    }

    #[track_caller]
    fn start(mut self, name: &str) -> io::Result<Run<S>> {
        if let Some(bytes) = self.feed.take().transpose().map_err(io::Error::other)? {
            self.stdin = Some(Box::new(move |wheel| {
                wheel.set_marks(Marks { cap: usize::MAX, ..Marks::default() });
                wheel.put_raw(bytes);
                wheel.shutdown_output();
            }));
        }
        let (stdin, their_stdin) = pipe(self.cx, self.stdin, true)?;
        let (stdout, their_stdout) = pipe(self.cx, self.stdout, false)?;
        let (stderr, their_stderr) = pipe(self.cx, self.stderr, false)?;
        let their_stdin =
            their_stdin.map_or_else(|| File::open("/dev/null").map(Into::into), Ok)?;
        let our_stdout = io::stdout();
        let their_stdout = their_stdout.as_ref().map(AsFd::as_fd);
        let merged = self.merges_stderr.then(|| their_stdout.unwrap_or(our_stdout.as_fd()));
        let their_stderr = merged.or(their_stderr.as_ref().map(AsFd::as_fd));

        let arguments = self.words.iter().map(c_string).collect::<io::Result<Vec<_>>>()?;
        let environment = self.surroundings.environment()?;
        let folder = self.surroundings.checked_folder()?;
        Process::prepare();
        let pid = spawn(&Plan {
            program: &self
                .surroundings
                .find(self.words.first().ok_or(io::ErrorKind::InvalidInput)?)?,
            arguments: &arguments,
            environment: environment.as_deref(),
            folder: folder.as_deref(),
            streams: [Some(their_stdin.as_fd()), their_stdout, their_stderr],
        })?;

        for wheel in stdout.iter().chain(&stderr) {
            self.paces.iter().for_each(|pace| wheel.paced_by(pace));
        }
        let job = Job::new([&stdin, &stdout, &stderr], self.on_exit);
        let process = Process::adopt(self.cx, pid, name.into(), Reach::Group, job.clone());
        job.follow(&process);
        Ok(Run { process, stdin, stdout, stderr })
    }
}

/// Our end of a pipe as a wheel, and the child's end, which stays blocking.
#[track_caller]
fn pipe<S: Session>(
    cx: &mut Cx<S>,
    setup: Option<Setup<S>>,
    we_write: bool,
) -> io::Result<(Option<ReadWrite<S>>, Option<OwnedFd>)> {
    let Some(setup) = setup else { return Ok((None, None)) };
    let (reader, writer) = io::pipe()?;
    let (ours, theirs) = match we_write {
        true => (SysRW::pair(None, Some(writer.into()))?, reader.into()),
        false => (SysRW::pair(Some(reader.into()), None)?, writer.into()),
    };
    let wheel = ReadWrite::with_kind(cx, ours.into(), Kind::Child)?;
    setup(&wheel);
    Ok((Some(wheel), Some(theirs)))
}

impl<S> fmt::Debug for RunBuilder<'_, '_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunBuilder").field("words", &self.words).finish_non_exhaustive()
    }
}
