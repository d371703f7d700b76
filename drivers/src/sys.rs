//! What safe Rust and rustix do not offer.

use std::os::fd::BorrowedFd;
use std::sync::Once;

/// The bytes in a socket's send queue that the peer has not acknowledged.
#[cfg(target_os = "linux")]
pub(crate) fn send_queue_len(socket: BorrowedFd) -> Option<usize> {
    use std::os::fd::AsRawFd;
    let mut len: libc::c_int = 0;
    // SAFETY: this request writes one `c_int`.
    let status = unsafe { libc::ioctl(socket.as_raw_fd(), libc::TIOCOUTQ, &raw mut len) };
    usize::try_from(len).ok().filter(|_| status == 0)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn send_queue_len(_: BorrowedFd) -> Option<usize> {
    None
}

/// Writing to a pipe has no flag against SIGPIPE. Rust's runtime ignores that signal, but a host
/// program may have restored it. A handler of the host's own is left alone.
pub(crate) fn ignore_sigpipe() {
    static ONCE: Once = Once::new();
    // SAFETY: all zeros are a valid `sigaction`, and ignoring a signal runs no code.
    ONCE.call_once(|| unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGPIPE, std::ptr::null(), &raw mut action);
        if action.sa_sigaction == libc::SIG_DFL {
            libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        }
    });
}

/// Asks the processor to fetch the memory at `address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults and changes nothing that a program can see.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
