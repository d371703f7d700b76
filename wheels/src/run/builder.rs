//! A child process that has not started yet.

use super::job::OnExit;
use super::plumbing::{Route, STDERR, STDIN, STDOUT};
use super::surroundings::Surroundings;
use super::sys::Identity;
use super::{Pty, Redirect, Run};
use crate::{Pace, Pacer};
use lenore_filters::{Filter, FilterError, Put};
use lenore_kernel::source::Reach;
use lenore_kernel::{Cx, Outcome, Session};
use std::any::type_name_of_val;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

/// A child process that has not started yet.
///
/// Unless told otherwise, it reads nothing and shares our stdout, stderr, folder and environment. It
/// leads a process group of its own.
#[must_use = "call `spawn`"]
pub struct RunBuilder<'c, 'k, S> {
    pub(super) cx: &'c mut Cx<'k, S>,
    pub(super) words: Vec<OsString>,
    pub(super) surroundings: Surroundings,
    pub(super) feed: Option<Result<Vec<u8>, FilterError>>,
    pub(super) routes: [Route<S>; 3],
    pub(super) pty: Option<Pty>,
    pub(super) paces: Vec<Pace>,
    pub(super) identity: Identity,
    pub(super) nice: Option<i32>,
    pub(super) reach: Reach,
    pub(super) timeout: Option<Duration>,
    pub(super) on_status: Option<OnExit>,
    pub(super) on_exit: Option<OnExit>,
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
            routes: [Route::Unset, Route::Unset, Route::Unset],
            pty: None,
            identity: Identity::default(),
            nice: None,
            reach: Reach::Group,
            timeout: None,
            paces: Vec::new(),
            on_status: None,
            on_exit: None,
        }
    }

    /// A line for `/bin/sh`. Keep users' text out of it, and [`feed`](RunBuilder::feed) it instead.
    pub fn shell<'c, 'k>(cx: &'c mut Cx<'k, S>, line: impl AsRef<OsStr>) -> RunBuilder<'c, 'k, S> {
        Self::command(cx, ["/bin/sh".as_ref(), "-c".as_ref(), line.as_ref()])
    }
}

/// Environment and folder.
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
}

/// Streams. For each, the last choice stands.
impl<S: Session> RunBuilder<'_, '_, S> {
    /// Writes this text or these bytes to the child's standard input, then closes it.
    pub fn feed(mut self, input: impl Put) -> Self {
        let mut bytes = Vec::new();
        self.feed = Some(input.item().write_to(&mut bytes).map(|()| bytes));
        self
    }

    /// Gives the child a standard input that [`Run::stdin`] writes to through `filter`.
    pub fn stdin(self, filter: impl Filter) -> Self {
        self.route(STDIN, Route::Wheel(Box::new(|wheel| wheel.output(filter))))
    }

    /// Takes the child's standard output.
    pub fn stdout<F: Filter, R: Outcome>(
        self,
        filter: F,
        handler: impl Fn(&mut S, &mut Cx<S>, F::Record<'_>) -> R + 'static,
    ) -> Self {
        self.route(STDOUT, Route::Wheel(Box::new(|wheel| wheel.input(filter, handler))))
    }

    /// Takes the child's standard error. Nothing orders it against the standard output.
    pub fn stderr<F: Filter, R: Outcome>(
        self,
        filter: F,
        handler: impl Fn(&mut S, &mut Cx<S>, F::Record<'_>) -> R + 'static,
    ) -> Self {
        self.route(STDERR, Route::Wheel(Box::new(|wheel| wheel.input(filter, handler))))
    }

    /// Sends the child's standard error where its standard output goes, like `2>&1`.
    pub fn merge_stderr(self) -> Self {
        self.route(STDERR, Route::Merged)
    }

    /// Has the child read a path, a handle or another [`Redirect`].
    pub fn stdin_from(self, source: impl Into<Redirect>) -> Self {
        self.route(STDIN, Route::Redirect(source.into()))
    }

    /// Sends the child's standard output to a path, a handle or another [`Redirect`].
    pub fn stdout_to(self, target: impl Into<Redirect>) -> Self {
        self.route(STDOUT, Route::Redirect(target.into()))
    }

    /// Like [`stdout_to`](Self::stdout_to), for standard error.
    pub fn stderr_to(self, target: impl Into<Redirect>) -> Self {
        self.route(STDERR, Route::Redirect(target.into()))
    }

    /// Runs the child on a terminal of its own, which [`stdout`](Self::stdout) must read and
    /// [`Run::stdin`] writes to. Its standard error is the terminal too, unless it is taken or sent
    /// elsewhere.
    pub fn pty(mut self, pty: Pty) -> Self {
        self.pty = Some(pty);
        self
    }

    /// Reads from the child only while `sink` is not high. Many wheels may share a sink.
    pub fn paced_by(mut self, sink: &impl Pacer) -> Self {
        self.paces.push(sink.pace());
        self
    }

    fn route(mut self, stream: usize, route: Route<S>) -> Self {
        self.feed.take_if(|_| stream == STDIN);
        self.routes[stream] = route;
        self
    }
}

/// The process, and its end.
impl<S: Session> RunBuilder<'_, '_, S> {
    /// Runs the child as this user in this group. If we are root, it keeps none of our other groups.
    ///
    /// This, [`group`](Self::group) and [`groups`](Self::groups) need a fork, which takes time in
    /// proportion to our memory.
    pub fn user(mut self, user: u32, group: u32) -> Self {
        self.identity.user = Some(user);
        self.group(group)
    }

    /// Runs the child in this group.
    pub fn group(mut self, group: u32) -> Self {
        self.identity.group = Some(group);
        self
    }

    /// Sets the child's supplementary groups.
    pub fn groups(mut self, groups: impl IntoIterator<Item = u32>) -> Self {
        self.identity.groups = Some(groups.into_iter().collect());
        self
    }

    /// Sets the child's priority, from -20, the highest, to 19. It is set just after the start; if
    /// the OS refuses, the child is killed and `spawn` fails.
    pub fn nice(mut self, niceness: i32) -> Self {
        self.nice = Some(niceness);
        self
    }

    /// Keeps the child in our process group, where it can read our terminal and hears its Ctrl-C.
    /// What we would send to its group then reaches the child alone.
    pub fn stay_in_our_group(mut self) -> Self {
        self.reach = Reach::Child;
        self
    }

    /// Leaves the rest of the child's group running when the child exits by itself.
    pub fn let_group_run_on(mut self) -> Self {
        if self.reach == Reach::Group {
            self.reach = Reach::GroupWhileAlive;
        }
        self
    }

    /// [Terminates](Run::terminate) the child if it runs for so long. The last output and the final
    /// event still come, and [`Run::has_timed_out`] tells why.
    pub fn timeout(mut self, limit: impl Into<Option<Duration>>) -> Self {
        self.timeout = limit.into();
        self
    }

    /// Takes the final event, which follows all output.
    pub fn on_exit<R: Outcome>(
        mut self,
        handler: impl FnOnce(&mut S, &mut Cx<S>, ExitStatus) -> R + 'static,
    ) -> Self {
        self.on_exit = Some(status_event(handler));
        self
    }

    /// Hears the status as soon as it is known, while output may still be on its way or held back.
    /// The final event follows.
    pub fn on_status<R: Outcome>(
        mut self,
        handler: impl FnOnce(&mut S, &mut Cx<S>, ExitStatus) -> R + 'static,
    ) -> Self {
        self.on_status = Some(status_event(handler));
        self
    }
}

fn status_event<S: Session, R: Outcome>(
    handler: impl FnOnce(&mut S, &mut Cx<S>, ExitStatus) -> R + 'static,
) -> OnExit {
    let name = type_name_of_val(&handler);
    Box::new(move |io, status| io.deliver(name, |me, cx| handler(me, cx, status)))
}

impl<S> fmt::Debug for RunBuilder<'_, '_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunBuilder").field("words", &self.words).finish_non_exhaustive()
    }
}
