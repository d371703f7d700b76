//! Reaping the children that are not the kernel's own, as PID 1 must.

use crate::core::Core;
use crate::signal::{first_zombie, listed_pids};
use crate::timer::{Nanos, TimerKey};
use crate::{Cx, Session, Signal};
use foldhash::HashSet;
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use std::sync::{PoisonError, RwLock};
use std::time::Duration;

/// How long one of our own zombies may hide the others before we search for them.
const SEARCH_DELAY: Duration = Duration::from_millis(100);

/// Read while a child has been started, by any kernel, but is not yet listed as ours.
pub(super) static STARTING: RwLock<()> = RwLock::new(());

#[derive(Default)]
pub(crate) struct Orphans {
    search: TimerKey,
    search_at: Nanos,
}

fn reap(pid: Pid) -> bool {
    matches!(waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOHANG), Ok(Some(_)))
}

/// Every process that `/proc` shows. Waiting for one that is not our child just fails.
fn all_processes() -> impl Iterator<Item = Pid> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}

/// Says whether it has seen every zombie. The OS shows only the first, and that may be one of ours,
/// which stays for as long as its output is paused.
fn reap_strangers(should_search: bool) -> bool {
    let _nobody_starts = STARTING.write().unwrap_or_else(PoisonError::into_inner);
    let ours: HashSet<_> = listed_pids().collect();
    while let Some(pid) = first_zombie() {
        if ours.contains(&pid) || !reap(pid) {
            if should_search {
                all_processes().filter(|pid| !ours.contains(pid)).for_each(|pid| _ = reap(pid));
            }
            return false;
        }
    }
    true
}

impl Core {
    pub(crate) fn reap_orphans(&mut self, should_search: bool) {
        let Some(Orphans { search, search_at }) = self.orphans else { return };
        if !reap_strangers(should_search) && !self.move_kernel_timer(search, search_at) {
            let search_at = self.clock.after(SEARCH_DELAY);
            let search = self.set_kernel_timer(search_at, |core| core.reap_orphans(true));
            self.orphans = Some(Orphans { search, search_at });
        }
    }
}

impl<S: Session> Cx<'_, S> {
    /// From now on, the kernel reaps every child of this process that no kernel has taken charge of.
    /// A program needs that when orphans are handed to it: as PID 1, or as a subreaper.
    ///
    /// A `Run`, and a child given to [`on_child_exit`](Self::on_child_exit), keep their statuses.
    /// Other code that waits for a child of its own may find it gone. This holds no session, and
    /// does nothing in a simulated kernel.
    pub fn reap_orphans(&mut self) {
        if self.core.orphans.is_none() && !self.is_simulated() {
            self.core.orphans = Some(Orphans::default());
            self.core.signals.listen(Signal::Chld);
            // Not at once: this handler may have a child that it has yet to hand over.
            self.core.queue_housework(|core| core.reap_orphans(false));
        }
    }
}
