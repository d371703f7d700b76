//! Where to start in a file.

use super::TailPosition;
use super::file::Followed;
use lenore_filters::Filter;
use memchr::{memchr_iter, memrchr_iter};
use std::io;

/// How much is searched for line ends at a time.
const STEP: usize = 64 << 10;
/// The ever larger tails in which an unfinished record's start is sought.
const LOOK_BACKS: [usize; 4] = [4 << 10, 64 << 10, 1 << 20, 16 << 20];

/// Where a [`FollowTail`](super::FollowTail) starts in a file that is there already. A file that
/// comes later is read from its first byte, and a pipe from whatever it holds.
///
/// Lines are counted while the wheel is opened, so other sessions wait for that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TailStart {
    /// Past the last whole record. An unfinished line is delivered whole once it is finished.
    #[default]
    End,
    /// At the first byte.
    Beginning,
    /// After so many bytes, even if that is inside a record, or at the end if there are fewer.
    AfterBytes(u64),
    /// So many bytes before the end, even if that is inside a record.
    BytesBack(u64),
    /// After so many LFs, or at the end if there are fewer.
    AfterLines(u64),
    /// So many lines before the end. They end in LF, and an unfinished one counts.
    LinesBack(u64),
    /// Where an earlier wheel was.
    ///
    /// If that file was renamed or copied within its folder, the rest of it comes first, and
    /// then later generations with names like `log.1`. Whether or not it is found,
    /// a reset event comes before a file that the position is not in.
    At(TailPosition),
}

impl TailStart {
    pub(super) fn offset_in(self, file: &Followed, filter: &impl Filter) -> io::Result<u64> {
        let len = file.len()?;
        match self {
            Self::End => past_last_record(file, len, filter),
            Self::Beginning | Self::AfterLines(0) => Ok(0),
            Self::AfterBytes(count) => Ok(count.min(len)),
            Self::BytesBack(count) => Ok(len.saturating_sub(count)),
            Self::AfterLines(count) => after_lines(file, len, count),
            Self::LinesBack(0) => Ok(len),
            Self::LinesBack(count) => lines_back(file, len, count),
            Self::At(position) => Ok(position.offset()),
        }
    }
}

fn past_last_record(file: &Followed, len: u64, filter: &impl Filter) -> io::Result<u64> {
    let mut unfinished = 0;
    for look_back in LOOK_BACKS {
        unfinished = filter.unfinished(&file.bytes_before(len, look_back)?);
        if unfinished < look_back {
            break;
        }
    }
    Ok(len.saturating_sub(unfinished as u64))
}

fn after_lines(file: &Followed, len: u64, mut count: u64) -> io::Result<u64> {
    for from in (0..len).step_by(STEP) {
        for at in memchr_iter(b'\n', &file.bytes_at(from, STEP)?) {
            count -= 1;
            if count == 0 {
                return Ok(from + at as u64 + 1);
            }
        }
    }
    Ok(len)
}

fn lines_back(file: &Followed, len: u64, mut count: u64) -> io::Result<u64> {
    // An LF in the last byte begins no line.
    for end in (1..len).rev().step_by(STEP) {
        for at in memrchr_iter(b'\n', &file.bytes_before(end, STEP)?) {
            count -= 1;
            if count == 0 {
                return Ok(end.saturating_sub(STEP as u64) + at as u64 + 1);
            }
        }
    }
    Ok(0)
}
