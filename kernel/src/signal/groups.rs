//! The children to kill on a forced exit, in a table that a signal handler can read.

use rustix::process::{Pid, Signal};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

/// Each entry is zero or an argument for `kill`: a pid, or a group's id negated. Pages are only
/// ever added, so reading takes no lock.
struct Page {
    entries: [AtomicI32; 256],
    next: OnceLock<Box<Page>>,
}

impl Page {
    const fn new() -> Self {
        Self { entries: [const { AtomicI32::new(0) }; 256], next: OnceLock::new() }
    }
}

static FIRST: Page = Page::new();

/// Keeps a child in the table until it is dropped.
pub(crate) struct Listed(&'static AtomicI32);

impl Listed {
    pub(crate) fn new(target: i32) -> Self {
        let claim = |entry: &&AtomicI32| {
            entry.load(SeqCst) == 0 && entry.compare_exchange(0, target, SeqCst, SeqCst).is_ok()
        };
        let mut page = &FIRST;
        loop {
            if let Some(entry) = page.entries.iter().find(claim) {
                return Self(entry);
            }
            page = page.next.get_or_init(|| Box::new(Page::new()));
        }
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        self.0.store(0, SeqCst);
    }
}

fn targets() -> impl Iterator<Item = i32> {
    let pages = std::iter::successors(Some(&FIRST), |page| page.next.get().map(|next| &**next));
    pages.flat_map(|page| &page.entries).map(|entry| entry.load(SeqCst))
}

/// The children that the kernels of this process are in charge of.
pub(crate) fn listed_pids() -> impl Iterator<Item = Pid> {
    targets().filter_map(|target| Pid::from_raw(target.saturating_abs()))
}

/// Async-signal-safe.
pub(super) fn kill_all() {
    for target in targets() {
        // A child that has just gone is no failure.
        let _ = crate::io::kill(target, Signal::KILL);
    }
}
