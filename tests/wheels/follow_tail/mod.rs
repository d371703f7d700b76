//! Following real files. Unless a test says otherwise it never polls, so inotify must tell.

mod flow;
mod kinds;
mod rotation;
mod starting;

use crate::common::Folder;
use crate::support::{Probe, Rig};
use lenore::prelude::*;
use lenore::{TailBuilder, TailPosition};
use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

const NEVER: Duration = Duration::from_secs(3600);
const APPEARED: &str = "reset: Appeared";
const REPLACED: &str = "reset: Replaced";
const TRUNCATED: &str = "reset: Truncated";

impl Folder {
    fn with_log(bytes: impl AsRef<[u8]>) -> Self {
        let folder = Self::new();
        folder.append("log", bytes);
        folder
    }

    fn log(&self) -> PathBuf {
        self.0.join("log")
    }

    fn set_age(&self, name: &str, hours: u64) {
        let time = SystemTime::now() - Duration::from_hours(hours);
        File::open(self.0.join(name)).unwrap().set_modified(time).unwrap();
    }

    fn tail(&self, start: TailStart) -> TailBuilder<Probe> {
        FollowTail::path(self.log()).start(start).interval(NEVER).late_writes(Duration::ZERO)
    }
}

impl Probe {
    /// Keeps the wheel, and notes its resets and errors.
    fn keep(&mut self, tail: FollowTail<Self>) {
        tail.on_reset(|me, _, why| me.note(format_args!("reset: {why:?}")));
        tail.on_error(|me, _, error| me.note(format_args!("error: {error}")));
        self.tails.push(tail);
    }
}

impl Rig {
    fn following(tail: TailBuilder<Probe>) -> Self {
        let mut rig = Self::new();
        rig.follow(tail, Lines::default, Probe::note_line);
        rig
    }

    fn follow<F: Filter>(
        &mut self,
        tail: TailBuilder<Probe>,
        filter: impl Fn() -> F + 'static,
        handler: impl Fn(&mut Probe, &mut Cx<Probe>, F::Record<'_>) + 'static,
    ) {
        self.act(|me, cx| me.keep(tail.open(cx, filter, handler).unwrap()));
    }

    /// The first wheel's position, after a trip through text.
    fn saved_position(&mut self) -> TailPosition {
        self.act(|me, _| me.tails[0].position().unwrap().to_string().parse().unwrap())
    }
}
