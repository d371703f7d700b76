//! The names of signals.

use crate::Refused;
use std::fmt;

/// A signal from the OS, from the kernel or from a handler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Signal {
    /// Ctrl-C. Terminal.
    Int,
    /// A request to end. Terminal.
    Term,
    /// The terminal hung up; by convention also "reload". Terminal.
    Hup,
    /// Ctrl-\\. Terminal.
    Quit,
    /// For the program's own use.
    Usr1,
    /// For the program's own use.
    Usr2,
    /// The terminal changed size.
    Winch,
    /// Ctrl-Z. While it is watched, it does not suspend the process.
    Tstp,
    /// The process goes on after being suspended.
    Cont,
    /// A child process changed state.
    Chld,
    /// Another of the OS's signals; see [`Signal::from_number`].
    Other(OtherSignal),
    /// Nothing is left that could bring an event. Terminal.
    Idle,
    /// IDLE was handled and made no work. It stops sessions even if it is handled.
    Zombie,
    /// A handler failed. Its argument is the [`Failure`](crate::Failure). Terminal.
    Die,
    /// A signal of the program's own. It stops nobody.
    Own(&'static str),
}

/// The number of an OS signal that can be caught and has no variant in [`Signal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OtherSignal(i32);

const NAMED: [(Signal, i32, &str); 10] = [
    (Signal::Int, libc::SIGINT, "INT"),
    (Signal::Term, libc::SIGTERM, "TERM"),
    (Signal::Hup, libc::SIGHUP, "HUP"),
    (Signal::Quit, libc::SIGQUIT, "QUIT"),
    (Signal::Usr1, libc::SIGUSR1, "USR1"),
    (Signal::Usr2, libc::SIGUSR2, "USR2"),
    (Signal::Winch, libc::SIGWINCH, "WINCH"),
    (Signal::Tstp, libc::SIGTSTP, "TSTP"),
    (Signal::Cont, libc::SIGCONT, "CONT"),
    (Signal::Chld, libc::SIGCHLD, "CHLD"),
];

impl Signal {
    /// The OS signal with this number. KILL, STOP, the signals of faults and numbers that are no
    /// signal are refused.
    pub fn from_number(number: i32) -> Result<Self, Refused> {
        if !super::os::can_catch(number) {
            return Err(Refused::NoSignal(number));
        }
        let named = NAMED.iter().find(|named| named.1 == number);
        Ok(named.map_or(Self::Other(OtherSignal(number)), |named| named.0))
    }

    /// The number, if this is one of the OS's signals.
    pub fn number(self) -> Option<i32> {
        match self {
            Self::Other(OtherSignal(number)) => Some(number),
            _ => NAMED.iter().find(|named| named.0 == self).map(|named| named.1),
        }
    }

    /// Whether it stops the sessions that it reaches, unless one of them handles it.
    pub fn is_terminal(self) -> bool {
        use Signal::*;
        matches!(self, Int | Term | Hup | Quit | Idle | Zombie | Die)
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Self::Other(OtherSignal(number)) => return write!(f, "signal {number}"),
            Self::Idle => "IDLE",
            Self::Zombie => "ZOMBIE",
            Self::Die => "DIE",
            Self::Own(name) => name,
            _ => NAMED.iter().find(|named| named.0 == *self).map_or("", |named| named.2),
        })
    }
}
