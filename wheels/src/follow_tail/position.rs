//! A place in a file, which outlasts the process.

use super::file::{Followed, HEAD};
use std::fs::{self, DirEntry, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::{SystemTime, UNIX_EPOCH};
use std::{fmt, io};

/// An offset, and enough about its file to know that again. To save one, print it; `parse` reads it
/// back for [`TailStart::At`](super::TailStart::At).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TailPosition {
    offset: u64,
    identity: Identity,
    /// Of the file's first bytes, as far as they lie before the offset.
    checksum: u64,
    /// When the file had last been written to, as reading began.
    written: u64,
}

/// Which file it is. A device's number may change at a reboot, and an inode's is soon used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Identity {
    inode: u64,
    birth: u64,
}

impl Identity {
    fn of(metadata: &Metadata) -> Self {
        Self { inode: metadata.ino(), birth: nanos(metadata.created()) }
    }
}

impl TailPosition {
    pub(super) fn new(file: &Followed, offset: u64) -> Self {
        Self {
            offset,
            identity: Identity::of(file.metadata()),
            checksum: checksum(file.head(), offset),
            written: nanos(file.metadata().modified()),
        }
    }

    /// How many bytes of the file lie before it.
    pub fn offset(self) -> u64 {
        self.offset
    }

    /// Whether it was taken in this file, whatever has become of the contents.
    pub(super) fn was_in(self, file: &Followed) -> bool {
        self.identity == Identity::of(file.metadata())
    }

    pub(super) fn is_in(self, file: &Followed) -> bool {
        self.was_in(file) && self.fits(file)
    }

    fn fits(self, file: &Followed) -> bool {
        file.metadata().len() >= self.offset
            && file
                .bytes_at(0, HEAD)
                .is_ok_and(|head| checksum(&head, self.offset) == self.checksum)
    }

    /// Whether a file could be a copy: those from before the contents were written may begin alike,
    /// and every file fits an offset of zero.
    fn may_be_in_copy(self, metadata: &Metadata) -> bool {
        self.offset > 0 && nanos(metadata.modified()) >= self.written
    }

    /// Looks in the folder of `path` for what rotation has made of the file: itself under another
    /// name, or else the newest copy. Gives that at this position, and later generations in order.
    pub(super) fn find_beside(self, path: &Path) -> Option<(Followed, Vec<Followed>)> {
        let mut siblings = siblings(path)?;
        siblings.sort_by_key(|sibling| nanos(sibling.metadata.modified()));
        let mut found = (siblings.iter())
            .filter(|Sibling { suffix, metadata, .. }| {
                self.identity == Identity::of(metadata)
                    || suffix.is_some() && self.may_be_in_copy(metadata)
            })
            .filter_map(|sibling| Followed::open(&sibling.path).ok())
            .filter(|file| self.fits(file))
            .max_by_key(|file| self.was_in(file))?;
        found.seek(self.offset).ok()?;
        let ended = nanos(found.metadata().modified());
        let later = (siblings.iter())
            .filter(|it| it.is_numbered() && nanos(it.metadata.modified()) > ended)
            .filter_map(|sibling| Followed::open(&sibling.path).ok());
        Some((found, later.collect()))
    }
}

/// Another regular file in a followed file's folder.
struct Sibling {
    path: PathBuf,
    /// What its name has behind that of the followed file, if it begins so.
    suffix: Option<Vec<u8>>,
    metadata: Metadata,
}

impl Sibling {
    /// Whether it is named like `log.1` or `log-2027-01-02`, and unlike `log.1.gz`.
    fn is_numbered(&self) -> bool {
        let Some([b'.' | b'-' | b'_', number @ ..]) = self.suffix.as_deref() else { return false };
        !number.is_empty() && number.iter().all(|byte| b"0123456789.-_".contains(byte))
    }
}

fn siblings(path: &Path) -> Option<Vec<Sibling>> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let name = path.file_name()?;
    let sibling = |entry: DirEntry| {
        let other = Some(entry.file_name()).filter(|other| other != name)?;
        let suffix = other.as_encoded_bytes().strip_prefix(name.as_encoded_bytes()).map(Vec::from);
        let metadata = entry.metadata().ok().filter(Metadata::is_file)?;
        Some(Sibling { path: entry.path(), suffix, metadata })
    };
    Some(fs::read_dir(path.parent()?).ok()?.flatten().filter_map(sibling).collect())
}

/// Since 1970, or zero if the file system does not record this time.
fn nanos(time: io::Result<SystemTime>) -> u64 {
    let since = time.ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    since.map_or(0, |since| since.as_nanos() as u64)
}

/// FNV-1a, which unlike the standard library's hash is the same in every build.
fn checksum(head: &[u8], offset: u64) -> u64 {
    head.iter().take(offset as usize).fold(0xcbf2_9ce4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

impl fmt::Display for TailPosition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { offset, identity: Identity { inode, birth }, checksum, written } = self;
        // The mark at the end shows up a save that was cut short.
        write!(f, "{offset}:{inode}:{birth}:{checksum}:{written};")
    }
}

impl FromStr for TailPosition {
    type Err = io::Error;

    fn from_str(text: &str) -> io::Result<Self> {
        let fields = text.trim().strip_suffix(';').unwrap_or_default().split(':');
        match fields.map(str::parse).collect::<Result<Vec<u64>, _>>().as_deref() {
            Ok(&[offset, inode, birth, checksum, written]) => {
                Ok(Self { offset, identity: Identity { inode, birth }, checksum, written })
            }
            _ => Err(io::Error::new(
                io::ErrorKind::InvalidData,
                format!("{text:?} is not a position in a file"),
            )),
        }
    }
}
