//! Reaping a child process, and ending it with its group.
//!
//! We wait only for our own pids, so other code in the process can have children too. A child that
//! has exited stays a zombie until its output is drained: that keeps its id safe to signal.

mod handle;
mod orphans;

pub use handle::Process;
pub(crate) use orphans::Orphans;

use super::{Ending, Io, Port, Ready, Source};
use crate::shutdown::PATIENCE;
use crate::signal::Listed;
use foldhash::HashMap;
use rustix::io::Errno;
use rustix::process::{self as sys, Pid, Signal, WaitId, WaitIdOptions};
use std::cell::{Cell, RefCell};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::rc::{Rc, Weak};
use std::time::Duration;

// How often to look at what gives no event: a child without a pidfd, or the rest of a group. The
// wait doubles for as long as nothing happens.
const FIRST_RECHECK: Duration = Duration::from_millis(1);
const RAREST_RECHECK: Duration = Duration::from_millis(100);

/// A kernel's children that have a pidfd.
type Watched = RefCell<HashMap<Pid, Weak<Reaper>>>;

/// Which processes the signals for a child reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// The child alone.
    Child,
    /// The group that it leads. What is left of the group is ended after the child's final event.
    Group,
    /// The group that it leads, but what is left of it when the child has exited may run on.
    GroupWhileAlive,
}

/// How a wheel takes part in the end of its child.
pub trait ProcessEvents: 'static {
    /// The child has exited. Its output may still be on its way.
    fn exited(&self, io: &mut Io, status: ExitStatus) {
        let _ = (io, status);
    }

    /// Whether the final event may come. Call [`Process::wake`] when this becomes true.
    fn is_drained(&self) -> bool {
        true
    }

    /// The final event. If somebody else has reaped the child, the status is that of exit code 255.
    fn finished(&self, io: &mut Io, status: ExitStatus);
}

struct Reaper {
    port: Port,
    pid: Pid,
    reach: Reach,
    name: String,
    pidfd: RefCell<Option<OwnedFd>>,
    watched: Rc<Watched>,
    recheck: Cell<Duration>,
    /// When it times out.
    time_limit: Cell<Option<Duration>>,
    has_timed_out: Cell<bool>,
    events: RefCell<Option<Rc<dyn ProcessEvents>>>,
    listed: RefCell<Option<Listed>>,
    life: Cell<Life>,
    is_reaped: Cell<bool>,
    end: Cell<End>,
}

#[derive(Clone, Copy, PartialEq)]
enum Life {
    Running,
    /// It was told to end with its group and has been reaped, but others of the group run on. They
    /// have the whole grace period for their last output.
    Survived(ExitStatus),
    Zombie(ExitStatus),
    /// Only the rest of its group is left.
    Reaped,
    Gone,
}

/// How far we are in ending it. The times are those of the next step.
#[derive(Clone, Copy, PartialEq)]
enum End {
    Unasked,
    TermAt(Duration),
    KillAt(Duration),
    GiveUpAt(Duration),
}

/// Signals a pid, or the group whose id is negated. Async-signal-safe.
pub(crate) fn kill(target: i32, signal: Signal) -> Result<(), Errno> {
    let pid = Pid::from_raw(target.saturating_abs()).ok_or(Errno::SRCH)?;
    if target < 0 { sys::kill_process_group(pid, signal) } else { sys::kill_process(pid, signal) }
}

#[cfg(target_os = "linux")]
fn open_pidfd(pid: Pid) -> Option<OwnedFd> {
    sys::pidfd_open(pid, sys::PidfdFlags::empty()).ok()
}

#[cfg(not(target_os = "linux"))]
fn open_pidfd(_: Pid) -> Option<OwnedFd> {
    None
}

impl Reaper {
    fn target(&self) -> i32 {
        if self.reach == Reach::Child { self.pid.as_raw_pid() } else { -self.pid.as_raw_pid() }
    }

    fn send(&self, signal: Signal) {
        self.recheck.set(FIRST_RECHECK);
        // The child may have moved to another group, and whoever has just gone needs no signal.
        if kill(self.target(), signal).is_err() && self.life.get() == Life::Running {
            let _ = sys::kill_process(self.pid, signal);
        }
    }

    fn check_exit(&self, io: &mut Io) {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let raw = match sys::waitid(WaitId::Pid(self.pid), options) {
            Ok(None) | Err(Errno::INTR) => return,
            Ok(Some(status)) => match status.terminating_signal() {
                Some(signal) => signal | if status.dumped() { 0x80 } else { 0 },
                None => status.exit_status().unwrap_or_default() << 8,
            },
            Err(error) => {
                io.warn(format_args!("the status of {} is unknown: {error}", self.describe()));
                self.listed.take();
                255 << 8
            }
        };
        self.time_limit.set(None);
        self.close_pidfd();
        if self.reach != Reach::Child && self.is_ours() && matches!(self.end.get(), End::KillAt(_))
        {
            // As a zombie it would keep the group from ever looking empty.
            self.reap();
            self.life.set(Life::Survived(ExitStatus::from_raw(raw)));
        } else {
            self.announce_exit(io, ExitStatus::from_raw(raw));
        }
    }

    fn announce_exit(&self, io: &mut Io, status: ExitStatus) {
        self.life.set(Life::Zombie(status));
        let events = self.events.borrow().clone();
        events.iter().for_each(|events| events.exited(io, status));
    }

    fn reap(&self) {
        if !self.is_reaped.replace(true) {
            let _ =
                sys::waitid(WaitId::Pid(self.pid), WaitIdOptions::EXITED | WaitIdOptions::NOHANG);
        }
    }

    fn check_survivors(&self, io: &mut Io, status: ExitStatus) {
        if sys::test_kill_process_group(self.pid).is_err() {
            self.listed.take();
        }
        if !self.is_ours() || matches!(self.end.get(), End::GiveUpAt(_)) {
            self.announce_exit(io, status);
        }
    }

    /// Whether the pid is still ours to signal.
    fn is_ours(&self) -> bool {
        self.listed.borrow().is_some()
    }

    fn close_pidfd(&self) {
        if let Some(pidfd) = self.pidfd.take() {
            self.port.deregister(pidfd.as_fd());
            self.watched.borrow_mut().remove(&self.pid);
        }
    }

    fn finish(&self, io: &mut Io, status: ExitStatus) {
        self.reap();
        let is_ending = self.reach == Reach::Group || self.end.get() != End::Unasked;
        if self.reach != Reach::Child && is_ending && self.is_ours() {
            self.life.set(Life::Reaped);
            self.end_at(io.now());
        } else {
            self.forget();
        }
        if let Some(events) = self.events.take() {
            events.finished(io, status);
        }
        self.port.release();
    }

    fn forget(&self) {
        self.life.set(Life::Gone);
        self.listed.take();
    }

    fn end_at(&self, time: Duration) {
        match self.end.get() {
            End::Unasked => self.end.set(End::TermAt(time)),
            End::TermAt(earlier) => self.end.set(End::TermAt(time.min(earlier))),
            End::KillAt(_) | End::GiveUpAt(_) => {}
        }
    }

    /// Takes the next step in ending the child, if its time has come.
    fn escalate(&self, io: &mut Io) {
        let now = io.now();
        if self.time_limit.get().is_some_and(|limit| now >= limit) {
            self.time_limit.set(None);
            self.has_timed_out.set(true);
            self.end_at(now);
        }
        match self.end.get() {
            End::TermAt(time) if now >= time => {
                // A stopped process acts on TERM only once it continues.
                self.send(Signal::TERM);
                self.send(Signal::CONT);
                self.end.set(End::KillAt(now.saturating_add(self.port.limits().grace)));
            }
            End::KillAt(time) if now >= time => {
                self.send(Signal::KILL);
                self.end.set(End::GiveUpAt(now + PATIENCE));
                if io.is_shutting_down() && !matches!(self.life.get(), Life::Zombie(_)) {
                    io.cut_off(format_args!("{}, which outlasted TERM", self.describe()));
                }
            }
            // What is left of a group after KILL are zombies that their new parent has not reaped.
            End::GiveUpAt(time) if now >= time && self.life.get() == Life::Reaped => self.forget(),
            _ => {}
        }
    }

    fn next_step(&self, now: Duration) -> Option<Duration> {
        let is_blind = match self.life.get() {
            Life::Running => self.pidfd.borrow().is_none(),
            life => matches!(life, Life::Survived(_) | Life::Reaped),
        };
        let step = match self.end.get() {
            End::TermAt(time) | End::KillAt(time) if self.is_ours() => Some(time),
            _ => None,
        };
        let wait = self.recheck.replace(RAREST_RECHECK.min(2 * self.recheck.get()));
        [step, self.time_limit.get(), is_blind.then(|| now + wait)].into_iter().flatten().min()
    }
}

impl Source for Reaper {
    fn ready(&self, io: &mut Io, ready: Ready) {
        if !ready.has(Ready::DEADLINE) {
            self.recheck.set(FIRST_RECHECK);
        }
        if self.life.get() == Life::Running {
            self.check_exit(io);
        }
        if let Life::Survived(status) = self.life.get() {
            self.check_survivors(io, status);
        }
        if let Life::Zombie(status) | Life::Survived(status) = self.life.get()
            && self.events.borrow().as_ref().is_none_or(|events| events.is_drained())
        {
            self.finish(io, status);
        }
        if self.life.get() == Life::Reaped && sys::test_kill_process_group(self.pid).is_err() {
            self.forget();
        }
        if self.is_ours() {
            self.escalate(io);
        }
        if self.life.get() == Life::Gone {
            io.close();
        } else {
            let next = self.next_step(io.now());
            io.set_deadline(next);
        }
    }

    fn linger(&self, io: &mut Io, ending: Ending) {
        match ending {
            Ending::Orphaned => self.end_at(io.now() + Process::BRIEF_WAIT),
            Ending::Terminate => {
                self.end_at(io.now());
                if self.is_ours() && self.life.get() == Life::Running {
                    self.escalate(io);
                }
            }
            Ending::CutOff => {
                if self.is_ours() && !matches!(self.end.get(), End::GiveUpAt(_)) {
                    io.cut_off(self.describe());
                }
                self.kill_now();
                return io.close();
            }
            _ => return,
        }
        self.port.wake(Ready::NONE);
    }

    fn describe(&self) -> String {
        format!("process {} ({})", self.pid.as_raw_pid(), self.name)
    }
}

impl Reaper {
    /// The last resort: KILL, and wait a moment so as to leave no zombie.
    fn kill_now(&self) {
        if self.is_ours() {
            self.send(Signal::KILL);
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG;
            for _ in 0..100 {
                if self.is_reaped.get()
                    || !matches!(sys::waitid(WaitId::Pid(self.pid), options), Ok(None))
                {
                    break;
                }
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        self.forget();
        self.close_pidfd();
        self.events.take();
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        self.kill_now();
    }
}
