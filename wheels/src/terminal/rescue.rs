//! The hooks that give terminals back when the process leaves the loop's hands.

use super::lease;
use super::tty::Identity;
use lenore_kernel::source::{Interruption, wrap_interruptions};
use signal_hook::low_level;
use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Mutex, Once, PoisonError};
use std::{io, panic, ptr, thread};

/// The process that installed the hooks. A forked child has them too, but not the terminals.
static OWNER: AtomicU32 = AtomicU32::new(0);

fn is_owner() -> bool {
    OWNER.load(SeqCst) == std::process::id()
}

/// Installs the hooks, once for the process.
pub(super) fn install() -> io::Result<()> {
    static PANIC_HOOK: Once = Once::new();
    static OTHER_HOOKS: Mutex<bool> = Mutex::new(false);

    // A thread that is panicking may not change the hook.
    if !thread::panicking() {
        PANIC_HOOK.call_once(|| {
            let report = panic::take_hook();
            // If the panic aborts, ABRT restores the terminals that are not stderr.
            panic::set_hook(Box::new(move |panic| {
                interrupt(Interruption::Report, &|| report(panic))
            }));
        });
    }
    let mut installed = OTHER_HOOKS.lock().unwrap_or_else(PoisonError::into_inner);
    OWNER.store(std::process::id(), SeqCst);
    if !*installed {
        // SAFETY: for a signal, these hooks only take a `Locked` and make system calls. They neither
        // allocate nor panic.
        unsafe {
            low_level::register(libc::SIGWINCH, || announce(false))?;
            low_level::register(libc::SIGCONT, || announce(true))?;
            wrap_interruptions(interrupt);
            libc::atexit(at_exit);
        }
        *installed = true;
    }
    Ok(())
}

fn announce(was_stopped: bool) {
    if is_owner() {
        lease::announce(was_stopped);
    }
}

fn interrupt(kind: Interruption, action: &dyn Fn()) {
    match kind {
        _ if !is_owner() => action(),
        Interruption::Report => match Identity::of(io::stderr().as_fd()) {
            Ok(stderr) => lease::interrupt(Some(stderr), action),
            Err(_) => action(),
        },
        _ => lease::interrupt(None, action),
    }
}

extern "C" fn at_exit() {
    if is_owner() {
        lease::give_back(None);
    }
}

/// A value that threads share with signal handlers.
///
/// Whoever holds it has all signals blocked, so a handler never waits for its own thread. That also
/// keeps TTOU and TTIN from stopping the holder. The holder must not allocate or panic: the thread that
/// waits may have been interrupted inside the allocator.
pub(super) struct Locked<T> {
    is_held: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: `with` gives the value to one thread at a time.
unsafe impl<T: Send> Sync for Locked<T> {}

impl<T> Locked<T> {
    pub(super) const fn new(value: T) -> Self {
        Self { is_held: AtomicBool::new(false), value: UnsafeCell::new(value) }
    }

    pub(super) fn with<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        // SAFETY: the first call initializes `all`, and the second `before`.
        unsafe {
            libc::sigfillset(all.as_mut_ptr());
            libc::pthread_sigmask(libc::SIG_BLOCK, all.as_ptr(), before.as_mut_ptr());
        }
        while self.is_held.swap(true, SeqCst) {
            thread::yield_now();
        }
        // SAFETY: this thread has set `is_held`, so there is no other reference.
        let result = action(unsafe { &mut *self.value.get() });
        self.is_held.store(false, SeqCst);
        // SAFETY: `before` was initialized above.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
        result
    }
}
