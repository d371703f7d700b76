//! Where a socket is.

use rustix::net::{SocketAddrAny, SocketAddrUnix};
use std::error::Error;
use std::ffi::OsStr;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{fmt, io};

/// One end of a socket. It prints in the form that listening and connecting accept, and parses
/// from those forms that need no look-up.
///
/// ```
/// # use lenore_drivers::Address;
/// assert_eq!("7000".parse::<Address>()?.to_string(), "127.0.0.1:7000");
/// assert_eq!("unix:/run/app".parse(), Ok(Address::Unix("/run/app".into())));
/// # Ok::<(), lenore_drivers::InvalidAddress>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    /// An IP address and a port.
    Inet(SocketAddr),
    /// The path of a Unix socket. It is empty for one that has no name. A name in Linux's
    /// abstract namespace starts with a zero byte, which is written `@`.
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

    /// The path of a Unix socket that has a file.
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::Unix(path) if matches!(path.as_os_str().as_bytes(), [1..=u8::MAX, ..]) => {
                Some(path)
            }
            _ => None,
        }
    }

    /// The address that `socket` is bound to.
    pub fn of_socket(socket: impl AsFd) -> io::Result<Self> {
        Ok(Self::from_raw(rustix::net::getsockname(socket)?).ok_or(io::ErrorKind::Unsupported)?)
    }

    pub(crate) fn from_raw(raw: SocketAddrAny) -> Option<Self> {
        if let Ok(inet) = SocketAddr::try_from(raw.clone()) {
            return Some(Self::Inet(inet));
        }
        let unix = SocketAddrUnix::try_from(raw).ok()?;
        // To rustix, a socket with no name has an empty abstract one.
        #[cfg(target_os = "linux")]
        if let Some(name @ [_, ..]) = unix.abstract_name() {
            return Some(Self::Unix(OsStr::from_bytes(&[b"\0", name].concat()).into()));
        }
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
            Self::Unix(path) => match path.as_os_str().as_bytes() {
                [0, name @ ..] => write!(f, "unix:@{}", OsStr::from_bytes(name).display()),
                [b'@', ..] => write!(f, "unix:./{}", path.display()),
                _ => write!(f, "unix:{}", path.display()),
            },
        }
    }
}

impl FromStr for Address {
    type Err = InvalidAddress;

    fn from_str(text: &str) -> Result<Self, InvalidAddress> {
        match (text.strip_prefix("unix:"), text.parse::<u16>()) {
            (Some(path), _) if path.is_empty() || path.contains('\0') => Err(InvalidAddress),
            (Some(path), _) => Ok(Self::Unix(match path.strip_prefix('@') {
                Some(name) => format!("\0{name}").into(),
                None => path.into(),
            })),
            (None, Ok(port)) => Ok(Self::Inet((Ipv4Addr::LOCALHOST, port).into())),
            (None, Err(_)) => text.parse().map(Self::Inet).map_err(|_| InvalidAddress),
        }
    }
}

/// The text is no [`Address`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InvalidAddress;

impl fmt::Display for InvalidAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("expected an address such as 7000, 127.0.0.1:7000, [::1]:7000 or unix:PATH")
    }
}

impl Error for InvalidAddress {}
