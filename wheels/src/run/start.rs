//! From a builder to a running child.

use super::job::Job;
use super::plumbing::{Plumbing, Route, STDIN, STDOUT};
use super::surroundings::c_string;
use super::sys::{self, Leads, Plan};
use super::{Run, RunBuilder, blame};
use crate::ReadWrite;
use crate::stream::Kind;
use lenore_drivers::Marks;
use lenore_kernel::source::{Process, Reach};
use lenore_kernel::{Cx, Session};
use rustix::process::{Pid, Resource, getrlimit, setpriority_pgrp, setpriority_process};
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::rc::Rc;

impl<S: Session> RunBuilder<'_, '_, S> {
    /// Starts the child. Whatever prevents that is an error here, which names the program and the
    /// cause.
    #[track_caller]
    pub fn spawn(self) -> io::Result<Run<S>> {
        let name = self.words.first().map(|word| word.display().to_string()).unwrap_or_default();
        self.start(&name).map_err(|error| blame(format_args!("cannot run {name:?}"), error))
    }

    #[track_caller]
    fn start(mut self, name: &str) -> io::Result<Run<S>> {
        self.check_pty()?;
        self.route_feed()?;
        let arguments = self.words.iter().map(c_string).collect::<io::Result<Vec<_>>>()?;
        let environment = self.surroundings.environment()?;
        let folder = self.surroundings.checked_folder()?;
        let program = self.surroundings.find(self.words.first().ok_or(ErrorKind::InvalidInput)?)?;

        let Plumbing { ours, theirs, terminal } =
            despite_shortage(self.cx, || Plumbing::open(&self.routes, self.pty))?;
        let mut wheels = [None, None, None];
        for ((conn, route), wheel) in ours.into_iter().zip(self.routes).zip(&mut wheels) {
            let Some(conn) = conn else { continue };
            let wheel = wheel.insert(ReadWrite::with_kind(self.cx, conn, Kind::Child)?);
            if let Route::Wheel(setup) = route {
                setup(wheel);
            }
        }
        for output in wheels[STDOUT..].iter().flatten() {
            self.paces.iter().for_each(|pace| output.paced_by(pace));
        }

        let plan = Plan {
            program: &program,
            arguments: &arguments,
            environment: environment.as_deref(),
            folder: folder.as_deref(),
            streams: &theirs,
            leads: match &terminal {
                Some(terminal) => Leads::Session(terminal.slave.as_fd(), &terminal.path),
                None if self.reach == Reach::Child => Leads::Nothing,
                None => Leads::Group,
            },
            identity: &self.identity,
        };
        Process::prepare();
        let _starting = Process::starting();
        let pid = despite_shortage(self.cx, || sys::start(&plan))?;
        let priority = self.nice.map_or(Ok(()), |nice| set_priority(pid, self.reach, nice));

        let master = terminal.map(|terminal| Rc::new(terminal.master));
        let terminal = master.as_ref().map(Rc::downgrade);
        let job = Job::new(&wheels, master, self.on_status, self.on_exit);
        let process = Process::adopt(self.cx, pid, name.into(), self.reach, job.clone());
        job.follow(&process);
        self.timeout.into_iter().for_each(|limit| process.set_timeout(limit));
        let [stdin, stdout, stderr] = wheels;
        let run = Run { process, stdin, stdout, stderr, terminal };
        priority.inspect_err(|_| _ = run.kill()).map(|()| run)
    }

    fn check_pty(&self) -> io::Result<()> {
        let problem = match (self.pty, &self.routes[STDOUT], self.reach) {
            (None, ..) | (_, Route::Wheel(_), Reach::Group | Reach::GroupWhileAlive) => {
                return Ok(());
            }
            (_, _, Reach::Child) => "a child on a pty cannot stay in our process group",
            _ => "a pty needs a `stdout` handler to read it",
        };
        Err(io::Error::new(ErrorKind::InvalidInput, problem))
    }

    fn route_feed(&mut self) -> io::Result<()> {
        if let Some(bytes) = self.feed.take().transpose().map_err(io::Error::other)? {
            self.routes[STDIN] = Route::Wheel(Box::new(move |wheel| {
                wheel.set_marks(Marks { cap: usize::MAX, ..Marks::default() });
                wheel.put_raw(bytes);
                wheel.shutdown_output();
            }));
        }
        Ok(())
    }
}

/// Tries again with the descriptors that the kernel can spare, and then says what ran out.
fn despite_shortage<S: Session, T>(
    cx: &mut Cx<S>,
    attempt: impl Fn() -> io::Result<T>,
) -> io::Result<T> {
    let retry = |error: io::Error| match error.raw_os_error() {
        Some(libc::EMFILE) if Process::spare_descriptors(cx) => attempt(),
        _ => Err(error),
    };
    attempt().or_else(retry).map_err(|error| match error.raw_os_error() {
        Some(libc::EMFILE) => {
            let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
            blame(format_args!("out of file descriptors (`ulimit -n` is {limit})"), error)
        }
        Some(libc::EAGAIN) => blame("out of processes (see `ulimit -u`)", error),
        _ => error,
    })
}

/// Through the group where there is one, so as to reach what the child has already started.
fn set_priority(pid: u32, reach: Reach, nice: i32) -> io::Result<()> {
    let pid = Pid::from_raw(pid.cast_signed());
    let set = if reach == Reach::Child { setpriority_process } else { setpriority_pgrp };
    set(pid, nice).map_err(|error| blame(format_args!("niceness {nice}"), error))
}
