//! The file that names a Unix socket.

use super::SocketStep::{Bind, Configure};
use super::error::{During, Fault};
use socket2::{Domain, SockAddr, Socket, Type};
use std::fs::{self, File, Metadata, Permissions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How many milliseconds to wait for another process that is replacing a stale file.
const LOCK_TRIES: usize = 50;

/// A socket file that we made. Dropping this removes it, unless another file has taken its place.
///
/// Drop it before its socket, which keeps the file's number from being used again.
pub(super) struct SocketFile {
    path: PathBuf,
    identity: (u64, u64),
}

fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

impl SocketFile {
    pub(super) fn bind(socket: &Socket, path: &Path, mode: Option<u32>) -> Result<Self, Fault> {
        if let Some(mode) = mode {
            // Linux makes the file with the socket's mode, so it is never more open than was asked.
            let _ = rustix::fs::fchmod(socket, rustix::fs::Mode::from_bits_truncate(mode as _));
        }
        let file = Self::create(socket, path).during(Bind)?;
        if let Some(mode) = mode {
            fs::set_permissions(path, Permissions::from_mode(mode)).during(Configure)?;
        }
        Ok(file)
    }

    fn create(socket: &Socket, path: &Path) -> io::Result<Self> {
        // The working directory may change before the file is removed.
        let (address, path) = (SockAddr::unix(path)?, std::path::absolute(path)?);
        match socket.bind(&address) {
            Err(error) if error.kind() == ErrorKind::AddrInUse => {
                let _lock = lock_directory_of(&path);
                remove_if_stale(&path, &address)?;
                socket.bind(&address)?;
            }
            result => result?,
        }
        Ok(Self { identity: identity(&fs::symlink_metadata(&path)?), path })
    }
}

impl Drop for SocketFile {
    fn drop(&mut self) {
        if fs::symlink_metadata(&self.path).is_ok_and(|file| identity(&file) == self.identity) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn remove_if_stale(path: &Path, address: &SockAddr) -> io::Result<()> {
    let Ok(file) = fs::symlink_metadata(path) else { return Ok(()) };
    if !file.file_type().is_socket() {
        return Err(io::Error::new(ErrorKind::AlreadyExists, "a file that is no socket is there"));
    }
    // A datagram socket is refused only if no socket of any type has the file. So the probe also
    // spares one that does not listen yet, and a live server never sees it.
    match Socket::new(Domain::UNIX, Type::DGRAM, None)?.connect(address) {
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => fs::remove_file(path),
        _ => Ok(()),
    }
}

/// Keeps two servers that find the same stale file from removing each other's new one.
fn lock_directory_of(path: &Path) -> Option<File> {
    let directory = File::open(path.parent()?).ok()?;
    for _ in 0..LOCK_TRIES {
        match directory.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            result => return result.ok().map(|()| directory),
        }
    }
    None
}
