//! Where a socket is.

use rustix::net::{SocketAddrAny, SocketAddrUnix};
use std::ffi::OsStr;
use std::fmt;
use std::net::SocketAddr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// One end of a socket. It prints in the form that listening and connecting accept.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    /// An IP address and a port.
    Inet(SocketAddr),
    /// The path of a Unix socket. It is empty for one that has no name.
    Unix(PathBuf),
}

impl Address {
    /// The IP address and port, unless this is a Unix socket.
    pub fn inet(&self) -> Option<SocketAddr> {
        match self {
            Self::Inet(address) => Some(*address),
            Self::Unix(_) => None,
        }
    }

    pub(crate) fn from_raw(raw: SocketAddrAny) -> Option<Self> {
        if let Ok(inet) = SocketAddr::try_from(raw.clone()) {
            return Some(Self::Inet(inet));
        }
        let unix = SocketAddrUnix::try_from(raw).ok()?;
        Some(Self::Unix(OsStr::from_bytes(unix.path_bytes().unwrap_or_default()).into()))
    }
}

impl From<SocketAddr> for Address {
    fn from(address: SocketAddr) -> Self {
        Self::Inet(address)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Inet(address) => address.fmt(f),
            Self::Unix(path) => write!(f, "unix:{}", path.display()),
        }
    }
}
