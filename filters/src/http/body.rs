//! Telling a body's data from its framing.

use super::fields;
use super::refusal::Refusal::{self, Malformed};
use memchr::memchr;

/// What comes next in a body.
#[derive(Clone, Copy, Debug)]
pub(super) enum Body {
    /// So many bytes, and then the next message.
    Length(u64),
    UntilClose,
    ChunkSize {
        scanned: usize,
    },
    ChunkData(u64),
    ChunkEnd,
    Trailer {
        scanned: usize,
        /// The length of the trailers before this one.
        earlier: usize,
    },
}

impl Default for Body {
    fn default() -> Self {
        Self::Length(0)
    }
}

/// What the first bytes of the input are.
pub(super) enum Step {
    Data(usize),
    Framing(usize),
    Starved,
    Done,
}

impl Body {
    pub(super) const CHUNKED: Self = Self::ChunkSize { scanned: 0 };

    #[inline]
    pub(super) fn is_done(self) -> bool {
        matches!(self, Self::Length(0))
    }

    /// How much data has been announced and has not come yet.
    pub(super) fn announced(self) -> u64 {
        match self {
            Self::Length(left) | Self::ChunkData(left) => left,
            _ => 0,
        }
    }

    pub(super) fn forget_scan(&mut self) {
        if let Self::ChunkSize { scanned } | Self::Trailer { scanned, .. } = self {
            *scanned = 0;
        }
    }

    /// Moves past the start of `bytes`. `limit` is for a chunk's size line, and for all trailers.
    pub(super) fn step(
        &mut self,
        bytes: &[u8],
        ended: bool,
        limit: usize,
    ) -> Result<Step, Refusal> {
        let starved = if ended { Err(Refusal::CUT_SHORT) } else { Ok(Step::Starved) };
        let (step, next) = match self {
            Self::Length(0) => return Ok(Step::Done),
            Self::UntilClose if bytes.is_empty() && ended => return Ok(Step::Done),
            _ if bytes.is_empty() => return starved,
            Self::UntilClose => return Ok(Step::Data(bytes.len())),
            Self::Length(left) => return Ok(take(left, bytes)),
            Self::ChunkData(left) => match take(left, bytes) {
                step if *left == 0 => (step, Self::ChunkEnd),
                step => return Ok(step),
            },
            Self::ChunkEnd => match bytes {
                [b'\r'] => return starved,
                [b'\r', b'\n', ..] => (Step::Framing(2), Self::CHUNKED),
                _ => return Err(Malformed("a chunk is longer than its size")),
            },
            Self::ChunkSize { scanned } => {
                let too_long = Malformed("a chunk's size line is too long");
                let Some(line) = line(bytes, scanned, limit, too_long)? else { return starved };
                let next = match chunk_size(line).ok_or(Malformed("a chunk has a bad size"))? {
                    0 => Self::Trailer { scanned: 0, earlier: 0 },
                    size => Self::ChunkData(size),
                };
                (Step::Framing(line.len() + 2), next)
            }
            Self::Trailer { scanned, earlier } => {
                let (room, too_long) = (limit - *earlier, Refusal::HeadTooLong { limit });
                let Some(line) = line(bytes, scanned, room, too_long)? else { return starved };
                let next = match memchr(b':', line) {
                    None if line.is_empty() => Self::Length(0),
                    Some(colon) if fields::is_token(&line[..colon]) => {
                        Self::Trailer { scanned: 0, earlier: *earlier + line.len() + 2 }
                    }
                    _ => return Err(Malformed("an HTTP trailer has a bad name")),
                };
                (Step::Framing(line.len() + 2), next)
            }
        };
        *self = next;
        Ok(step)
    }

    /// Moves the data of a whole body, which `step` has accepted, to the front of it.
    pub(super) fn gather(mut self, bytes: &mut [u8]) {
        let (mut from, mut to) = (0, 0);
        loop {
            match self.step(&bytes[from..], true, usize::MAX) {
                Ok(Step::Data(len)) => {
                    bytes.copy_within(from..from + len, to);
                    (from, to) = (from + len, to + len);
                }
                Ok(Step::Framing(len)) => from += len,
                _ => return,
            }
        }
    }
}

fn take(left: &mut u64, bytes: &[u8]) -> Step {
    let len = (bytes.len() as u64).min(*left);
    *left -= len;
    Step::Data(len as usize)
}

/// A line of framing, without its CRLF. Parsers disagree on a bare CR or LF here, which is one way
/// to smuggle a request, so both are refused.
fn line<'a>(
    bytes: &'a [u8],
    scanned: &mut usize,
    limit: usize,
    too_long: Refusal,
) -> Result<Option<&'a [u8]>, Refusal> {
    let window = &bytes[..bytes.len().min(limit)];
    let from = std::mem::replace(scanned, window.len()).min(window.len());
    let Some(offset) = memchr(b'\n', &window[from..]) else {
        return if bytes.len() > limit { Err(too_long) } else { Ok(None) };
    };
    let line = window[..from + offset].strip_suffix(b"\r").filter(|line| fields::is_value(line));
    line.map(Some).ok_or(Malformed("a line of a chunked body has a stray control character"))
}

fn chunk_size(line: &[u8]) -> Option<u64> {
    let (digits, rest) = line.split_at(line.iter().take_while(|it| it.is_ascii_hexdigit()).count());
    fields::number(digits, 16).filter(|_| rest.is_empty() || rest.trim_ascii().starts_with(b";"))
}
