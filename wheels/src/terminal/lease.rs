//! Who has a terminal, and how to give it back.
//!
//! A lease can be interrupted at any instruction and from any thread, by a signal or a panic. So all
//! that giving back needs is in a table of the process, and all use of the terminal is under its lock.

use super::rescue::{self, Locked};
use super::tty::Identity;
use super::{Modes, TerminalError, Tty};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::termios::{self, OptionalActions, QueueSelector, Termios};
use std::collections::LinkedList;
use std::io::Read;
use std::mem::take;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

/// How long giving back waits for a terminal that takes no output.
const PATIENCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 500_000_000 };

/// A linked list, because entries must come and go without allocating under the lock.
static TABLE: Locked<Table> = Locked::new(Table { entries: LinkedList::new(), interruptions: 0 });

struct Table {
    /// The oldest first.
    entries: LinkedList<Entry>,
    /// While any is under way, no terminal is taken.
    interruptions: usize,
}

struct Entry {
    tty: Arc<Tty>,
    clapper: UnixStream,
    /// The settings to go back to.
    found: Option<Termios>,
    /// Our settings, while they are in force.
    raw: Option<Termios>,
    /// What the terminal may have been told to turn on.
    shown: Modes,
    /// The process was stopped without notice, and the shell may have changed anything.
    is_stale: bool,
    /// Its wheel has gone, and only output is left.
    is_ended: bool,
    /// Whether output may be written.
    is_writable: bool,
}

/// The result of [`Lease::take`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Kept,
    Retaken,
    Away,
}

/// The sole use of a terminal. Dropping it gives the terminal back.
pub(super) struct Lease {
    tty: Arc<Tty>,
    bell: UnixStream,
}

impl Lease {
    pub(super) fn new(tty: Tty) -> Result<Self, TerminalError> {
        rescue::install()?;
        let (tty, (bell, clapper)) = (Arc::new(tty), UnixStream::pair()?);
        bell.set_nonblocking(true)?;
        clapper.set_nonblocking(true)?;
        let mut new = LinkedList::from([Entry {
            tty: tty.clone(),
            clapper,
            found: None,
            raw: None,
            shown: Modes::default(),
            is_stale: false,
            is_ended: false,
            is_writable: false,
        }]);
        TABLE.with(|table| {
            if table.entries.iter().any(|it| it.tty.identity == tty.identity && !it.is_ended) {
                return Err(TerminalError::InUse);
            }
            table.entries.append(&mut new);
            Ok(())
        })?;
        Ok(Self { tty, bell })
    }

    pub(super) fn tty(&self) -> &Tty {
        &self.tty
    }

    /// Becomes readable when the terminal may have to be taken again, or may have a new size.
    pub(super) fn bell(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }

    /// Puts the terminal in raw mode, unless it is so already or belongs to others for now.
    pub(super) fn take(&self, modes: Modes) -> Result<Standing, Errno> {
        while (&self.bell).read(&mut [0; 64]).is_ok_and(|len| len > 0) {}
        TABLE.with(|table| {
            // The last wheel's output may still be on its way.
            let first = table.entries.iter_mut().find(|it| it.tty.identity == self.tty.identity);
            let Some(entry) = first.filter(|it| self.owns(it)) else { return Ok(Standing::Away) };
            if entry.raw.is_some() && !entry.is_stale {
                return Ok(Standing::Kept);
            }
            if table.interruptions > 0 || self.tty.is_in_background() {
                entry.is_writable = false;
                return Ok(Standing::Away);
            }
            entry.apply(modes)?;
            (entry.is_stale, entry.is_writable) = (false, true);
            Ok(Standing::Retaken)
        })
    }

    /// Changes the settings if the terminal is ours, and says whether it is.
    pub(super) fn change(&self, modes: Modes) -> bool {
        self.entry(|entry| entry.is_writable && entry.apply(modes).is_ok())
    }

    /// All output has been written, so the terminal has exactly these modes.
    pub(super) fn note_drained(&self, modes: Modes) {
        self.entry(|entry| match (entry.is_ended, entry.is_writable) {
            (true, _) => entry.shown = Modes::default(),
            (false, true) => entry.shown = modes,
            _ => {}
        });
    }

    /// Restores the settings, and lets the next wheel in. Says whether the modes have yet to be
    /// turned off.
    pub(super) fn end(&self) -> bool {
        self.entry(|entry| {
            let is_showing = entry.raw.is_some();
            entry.restore_settings();
            entry.is_ended = true;
            is_showing
        })
    }

    pub(super) fn read(&self, buffer: &mut [u8]) -> Result<usize, Errno> {
        self.entry(|entry| {
            // What is typed to the shell is not ours.
            if entry.raw.is_none() || self.tty.is_in_background() {
                return Err(Errno::AGAIN);
            }
            rustix::io::read(&self.tty, buffer)
        })
    }

    pub(super) fn write(&self, bytes: &[u8], modes: Modes) -> Result<usize, Errno> {
        self.entry(|entry| match entry.is_ended {
            // The rest of a frame would land on the shell's screen.
            true if modes.alternate_screen && !entry.shown.alternate_screen => Ok(bytes.len()),
            false if !entry.is_writable => Err(Errno::AGAIN),
            _ => rustix::io::write(&self.tty, bytes),
        })
    }

    fn owns(&self, entry: &Entry) -> bool {
        Arc::ptr_eq(&entry.tty, &self.tty)
    }

    fn entry<T>(&self, action: impl FnOnce(&mut Entry) -> T) -> T {
        TABLE
            .with(|table| table.entries.iter_mut().find(|it| self.owns(it)).map(action))
            .expect("a lease is in the table until it is dropped")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let removed = TABLE.with(|table| {
            let at = table.entries.iter().position(|it| self.owns(it))?;
            let mut removed = table.entries.split_off(at);
            table.entries.append(&mut removed.split_off(1));
            removed.iter_mut().for_each(|entry| entry.give_back(&Timespec::default()));
            table
                .entries
                .iter()
                .filter(|it| it.tty.identity == self.tty.identity)
                .for_each(Entry::ring);
            Some(removed)
        });
        drop(removed);
    }
}

/// All of this is async-signal-safe.
impl Entry {
    fn apply(&mut self, modes: Modes) -> Result<(), Errno> {
        let found = match &self.found {
            Some(found) => found,
            None => self.found.insert(termios::tcgetattr(&self.tty)?),
        };
        let raw = modes.settings(found, self.tty.is_controlling());
        termios::tcsetattr(&self.tty, OptionalActions::Now, &raw)?;
        (self.raw, self.shown) = (Some(raw), self.shown.union(modes));
        Ok(())
    }

    fn restore_settings(&mut self) {
        let (Some(raw), Some(found)) = (self.raw.take(), &self.found) else { return };
        // Ctrl-Z may have stopped our parent first, and the shell have its own settings by now.
        if self.tty.is_in_background()
            && termios::tcgetattr(&self.tty).is_ok_and(|now| now.local_modes != raw.local_modes)
        {
            return;
        }
        // These fail only for a terminal that has gone.
        if self.shown.mouse {
            // The shell would take unread reports for typing.
            let _ = termios::tcflush(&self.tty, QueueSelector::IFlush);
        }
        let _ = termios::tcsetattr(&self.tty, OptionalActions::Now, found);
    }

    fn give_back(&mut self, patience: &Timespec) {
        self.restore_settings();
        self.is_writable = false;
        let shown = take(&mut self.shown);
        let turn_off = |patience| {
            shown.switch_to(Modes::default()).try_for_each(|bytes| self.write_all(bytes, patience))
        };
        if turn_off(patience) == Err(Errno::AGAIN) {
            // What the terminal has not taken makes way.
            let _ = termios::tcflush(&self.tty, QueueSelector::OFlush);
            let _ = turn_off(&Timespec::default());
        }
    }

    fn write_all(&self, mut bytes: &[u8], patience: &Timespec) -> Result<(), Errno> {
        while !bytes.is_empty() {
            if rustix::event::poll(&mut [PollFd::new(&self.tty, PollFlags::OUT)], Some(patience))?
                == 0
            {
                return Err(Errno::AGAIN);
            }
            bytes = &bytes[rustix::io::write(&self.tty, bytes)?..];
        }
        Ok(())
    }

    fn ring(&self) {
        // If it is full, it has rung.
        let _ = rustix::io::write(&self.clapper, &[0]);
    }
}

/// Gives one terminal back, or all, for as long as `action` runs. Async-signal-safe.
pub(super) fn interrupt(only: Option<Identity>, action: &dyn Fn()) {
    give_back(only);
    action();
    TABLE.with(|table| {
        table.interruptions -= 1;
        table.entries.iter().for_each(Entry::ring);
    });
}

/// Begins an interruption. Async-signal-safe.
pub(super) fn give_back(only: Option<Identity>) {
    TABLE.with(|table| {
        table.interruptions += 1;
        let is_meant = |entry: &&mut Entry| only.is_none_or(|only| only == entry.tty.identity);
        table.entries.iter_mut().filter(is_meant).for_each(|entry| entry.give_back(&PATIENCE));
    });
}

/// Passes on WINCH or CONT. Async-signal-safe.
pub(super) fn announce(was_stopped: bool) {
    TABLE.with(|table| {
        for entry in table.entries.iter_mut().filter(|it| it.tty.is_controlling()) {
            entry.is_stale |= was_stopped;
            entry.ring();
        }
    });
}
