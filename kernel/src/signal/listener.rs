//! One kernel's ear for the OS's signals.

use super::{Signal, os};
use crate::io::{PortState, SIGNAL_TOKEN};
use signal_hook_mio::v1_0::Signals;
use std::io;

/// What starts an orderly shutdown, with no signal code in the program.
const SHUTDOWN: [i32; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGQUIT, libc::SIGHUP];

pub(super) struct Listener {
    /// Its set can only grow, so `wanted` decides what is passed on.
    signals: Signals,
    /// For each signal, how many reasons this kernel has to listen.
    wanted: [usize; os::LIMIT],
    /// The signals listened to for the sake of a shutdown.
    guarded: Vec<i32>,
}

impl Listener {
    pub(super) fn new(ports: &PortState) -> io::Result<Self> {
        let mut signals = Signals::new::<_, i32>([])?;
        ports.poll.borrow().registry().register(
            &mut signals,
            SIGNAL_TOKEN,
            mio::Interest::READABLE,
        )?;
        Ok(Self { signals, wanted: [0; os::LIMIT], guarded: Vec::new() })
    }

    pub(super) fn listen(&mut self, number: i32) {
        self.wanted[number as usize] += 1;
        if self.wanted[number as usize] == 1 {
            os::install_fallback(number);
            self.signals
                .add_signal(number)
                .expect("`Signal` holds only numbers that can be caught");
            os::listen(number);
        }
    }

    pub(super) fn unlisten(&mut self, number: i32) {
        self.wanted[number as usize] -= 1;
        if self.wanted[number as usize] == 0 {
            os::unlisten(number);
        }
    }

    pub(super) fn guard(&mut self) {
        if self.guarded.is_empty() {
            // Under `nohup`, HUP stays ignored.
            let is_wanted = |&number: &i32| number != libc::SIGHUP || !os::is_ignored(number);
            self.guarded = SHUTDOWN.into_iter().filter(is_wanted).collect();
            self.guarded.clone().into_iter().for_each(|number| self.listen(number));
        }
    }

    pub(super) fn unguard(&mut self) {
        std::mem::take(&mut self.guarded).into_iter().for_each(|number| self.unlisten(number));
    }

    pub(super) fn pending(&mut self) -> Vec<Signal> {
        let wanted = self.signals.pending().filter(|&number| self.wanted[number as usize] > 0);
        wanted.filter_map(|number| Signal::from_number(number).ok()).collect()
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        (0..os::LIMIT)
            .filter(|&number| self.wanted[number] > 0)
            .for_each(|n| os::unlisten(n as i32));
    }
}
