//! Where a child's stream leads, when not to us.

use super::blame;
use rustix::fs::{Mode, OFlags, open};
use rustix::io::{Errno, ioctl_fionbio};
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

/// Where one of a child's streams leads. Paths and handles convert into it.
///
/// A path is opened when the child starts. If it is relative, it counts from our own folder.
#[derive(Debug)]
#[non_exhaustive]
pub enum Redirect {
    /// `/dev/null`.
    Null,
    /// Our own stream of the same number.
    Inherit,
    /// A file to read, like `<`; or one to create or empty, like `>`.
    Path(PathBuf),
    /// A file to create or add to, like `>>`.
    Append(PathBuf),
    /// An open file, pipe or socket. Our copy is closed once the child has started.
    Handle(OwnedFd),
}

impl Redirect {
    /// Short for [`Redirect::Append`].
    pub fn append(path: impl Into<PathBuf>) -> Self {
        Self::Append(path.into())
    }

    /// The child's descriptor, or `None` if it has ours.
    pub(super) fn open(&self, is_input: bool) -> io::Result<Option<OwnedFd>> {
        let access = if is_input { OFlags::RDONLY } else { OFlags::WRONLY };
        let if_output = |flags| if is_input { access } else { access | OFlags::CREATE | flags };
        Ok(Some(match self {
            Self::Null => open(c"/dev/null", access | OFlags::CLOEXEC, Mode::empty())?,
            Self::Inherit => return Ok(None),
            Self::Path(path) => open_path(path, if_output(OFlags::TRUNC))?,
            Self::Append(path) => open_path(path, if_output(OFlags::APPEND))?,
            Self::Handle(handle) => handle.try_clone()?,
        }))
    }

    pub(super) fn is_path(&self) -> bool {
        matches!(self, Self::Path(_) | Self::Append(_))
    }
}

fn open_path(path: &Path, flags: OFlags) -> io::Result<OwnedFd> {
    // A FIFO would otherwise stall the loop until its other end is opened.
    let flags = flags | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = open(path, flags, Mode::from_raw_mode(0o666)).map_err(|error| match error {
        Errno::MFILE => error.into(),
        _ => blame(format_args!("file {path:?}"), error),
    })?;
    ioctl_fionbio(&file, false)?;
    Ok(file)
}

macro_rules! convert {
    ($variant:ident: $($source:ty),*) => {$(
        impl From<$source> for Redirect {
            fn from(source: $source) -> Self {
                Self::$variant(source.into())
            }
        }
    )*};
}

convert!(Path: &str, String, &Path, &PathBuf, PathBuf);
convert!(Handle: OwnedFd, File, PipeReader, PipeWriter);
