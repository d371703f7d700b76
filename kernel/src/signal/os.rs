//! The process's signal dispositions, which all its kernels share.
//!
//! A handler can never be uninstalled. So each signal that a kernel has listened to keeps one
//! action of ours, which does what the signal did before whenever no kernel listens.

use super::{Interruption, groups, interrupt};
use signal_hook::low_level;
use std::mem::MaybeUninit;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::{io, ptr};

/// One more than the highest signal number that we support.
pub(super) const LIMIT: usize = 65;

/// Tools such as `timeout` signal both a process and its group. That counts as once.
const ECHO_NANOS: u64 = 10_000_000;

static LISTENERS: [AtomicUsize; LIMIT] = [const { AtomicUsize::new(0) }; LIMIT];
static FALLBACKS: [Once; LIMIT] = [const { Once::new() }; LIMIT];
static WAS_IGNORED: [AtomicBool; LIMIT] = [const { AtomicBool::new(false) }; LIMIT];
/// When the first INT or TERM came, or zero.
static FIRST_REQUEST: AtomicU64 = AtomicU64::new(0);

fn disposition(number: i32) -> io::Result<libc::sighandler_t> {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action, the call only writes the present one to `action`, for which all
    // zeros are valid too.
    unsafe {
        match libc::sigaction(number, ptr::null(), action.as_mut_ptr()) {
            0 => Ok(action.assume_init().sa_sigaction),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

pub(super) fn can_catch(number: i32) -> bool {
    (1..LIMIT as i32).contains(&number)
        && !signal_hook::consts::FORBIDDEN.contains(&number)
        && number != libc::SIGBUS
        && disposition(number).is_ok()
}

/// rustix has no safe way to name a real-time signal.
pub(crate) fn sendable(number: i32) -> Option<rustix::process::Signal> {
    use rustix::process::Signal;
    // SAFETY: the number is a signal's, and not one that the C library keeps for itself, whose
    // disposition it refuses to show.
    let real_time = || can_catch(number).then(|| unsafe { Signal::from_raw_unchecked(number) });
    Signal::from_named_raw(number).or_else(real_time)
}

/// Whether the signal was ignored before any kernel listened to it.
pub(super) fn is_ignored(number: i32) -> bool {
    WAS_IGNORED[number as usize].load(SeqCst)
        || disposition(number).is_ok_and(|handler| handler == libc::SIG_IGN)
}

/// While CHLD is ignored the OS reaps children itself, and their statuses are lost.
pub(crate) fn keep_child_statuses() {
    if disposition(libc::SIGCHLD).is_ok_and(|handler| handler == libc::SIG_IGN) {
        // SAFETY: the default disposition runs no code.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    }
}

/// A child that has exited, which is left unreaped. rustix's `waitid` does not give the pid.
pub(crate) fn first_zombie() -> Option<rustix::process::Pid> {
    let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
    // SAFETY: the call only writes to `info`. If it finds no child, the pid there stays zero.
    let pid = unsafe {
        let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
        libc::waitid(libc::P_ALL, 0, info.as_mut_ptr(), options);
        info.assume_init().si_pid()
    };
    rustix::process::Pid::from_raw(pid)
}

/// Call it before registering a kernel's own action, which hides what the signal did before.
pub(super) fn install_fallback(number: i32) {
    FALLBACKS[number as usize].call_once(|| {
        let before = disposition(number).unwrap_or(libc::SIG_DFL);
        WAS_IGNORED[number as usize].store(before == libc::SIG_IGN, SeqCst);
        // SAFETY: `on_signal` uses only atomics and async-signal-safe calls, and cannot panic.
        // An error means a number that cannot be caught, which the caller's registration reports.
        let _ = unsafe { low_level::register(number, move || on_signal(number, before)) };
    });
}

/// Counts one more kernel as listening. Its action must be in place, or a signal could be lost.
pub(super) fn listen(number: i32) {
    LISTENERS[number as usize].fetch_add(1, SeqCst);
    unblock(number);
}

pub(super) fn unlisten(number: i32) {
    if LISTENERS[number as usize].fetch_sub(1, SeqCst) == 1 && number == libc::SIGTERM {
        forget_request();
    }
}

/// A signal that was blocked when we started would never arrive.
fn unblock(number: i32) {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initializes the set before the other two calls read it.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        libc::sigaddset(set.as_mut_ptr(), number);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, set.as_ptr(), ptr::null_mut());
    }
}

/// Makes the next INT or TERM the first one again.
pub(super) fn forget_request() {
    FIRST_REQUEST.store(0, SeqCst);
}

fn on_signal(number: i32, before: libc::sighandler_t) {
    let is_heard = LISTENERS.get(number as usize).is_some_and(|count| count.load(SeqCst) > 0);
    if is_heard && is_second_request(number) {
        groups::kill_all();
    } else if is_heard || before != libc::SIG_DFL {
        return;
    }
    if !matches!(number, libc::SIGCHLD | libc::SIGCONT | libc::SIGURG | libc::SIGWINCH) {
        interrupt(Interruption::Signal, &|| act_by_default(number));
    }
}

fn act_by_default(number: i32) {
    if number == libc::SIGTSTP {
        return suspend();
    }
    // This fails for signals that it does not know. Those are the real-time ones, which end a process.
    if low_level::emulate_default_handler(number).is_err() {
        low_level::exit(128 + number);
    }
}

/// Stops by TSTP itself. Unlike STOP, the OS discards that when there is no shell to continue us.
fn suspend() {
    let (default, mut ours) = (MaybeUninit::zeroed(), MaybeUninit::zeroed());
    // SAFETY: all zeros are the default action, and the second `sigaction` puts back what the first
    // has read. Returning from the handler restores the mask.
    unsafe {
        libc::sigaction(libc::SIGTSTP, default.as_ptr(), ours.as_mut_ptr());
        libc::raise(libc::SIGTSTP);
        unblock(libc::SIGTSTP);
        libc::sigaction(libc::SIGTSTP, ours.as_ptr(), ptr::null_mut());
    }
}

fn is_second_request(number: i32) -> bool {
    if number != libc::SIGINT && number != libc::SIGTERM {
        return false;
    }
    let mut time = MaybeUninit::<libc::timespec>::zeroed();
    // SAFETY: the call only writes to `time`, for which all zeros are valid too. Unlike rustix's,
    // which may allocate on its first use, it is async-signal-safe.
    let time = unsafe {
        libc::clock_gettime(libc::CLOCK_MONOTONIC, time.as_mut_ptr());
        time.assume_init()
    };
    let now =
        (time.tv_sec as u64).wrapping_mul(1_000_000_000).wrapping_add(time.tv_nsec as u64) | 1;
    let first = FIRST_REQUEST.compare_exchange(0, now, SeqCst, SeqCst);
    first.is_err_and(|first| now.saturating_sub(first) > ECHO_NANOS)
}
