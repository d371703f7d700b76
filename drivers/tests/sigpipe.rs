//! A process of its own, since it changes a signal's disposition.

use lenore_drivers::{Driver, SysRW};
use std::io::ErrorKind;
use std::os::unix::net::UnixStream;

#[test]
fn a_reader_that_has_gone_is_an_error_even_if_the_host_restored_sigpipe() {
    #[allow(unsafe_code)]
    // SAFETY: the default disposition runs no code.
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
    }
    let socket = UnixStream::pair().unwrap().0;
    assert_eq!(SysRW::socket(socket).write(b"x").unwrap_err().kind(), ErrorKind::BrokenPipe);
    let writer = std::io::pipe().unwrap().1;
    let mut pipe = SysRW::pair(None, Some(writer.into())).unwrap();
    assert_eq!(pipe.write(b"x").unwrap_err().kind(), ErrorKind::BrokenPipe);
}
