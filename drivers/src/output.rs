//! The queue of bytes that wait to be written, and its marks.

use crate::{Driver, sys};
use std::io;

/// The limits of an output queue, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Marks {
    /// A queue that is high stops being so when it has drained to this. 64 KiB by default.
    pub low: usize,
    /// A queue is high once it holds this much. 256 KiB by default.
    pub high: usize,
    /// The marks only advise. A queue that grows past this fails its wheel. 64 MiB by default.
    pub cap: usize,
}

impl Marks {
    fn threshold(self) -> u32 {
        self.high.min(self.cap).try_into().unwrap_or(u32::MAX)
    }
}

impl Default for Marks {
    fn default() -> Self {
        Self { low: 64 << 10, high: 256 << 10, cap: 64 << 20 }
    }
}

/// A mark that a queue has just crossed. `High` and `Low` always alternate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// It has drained to the low mark.
    Low,
    /// It has reached the high mark.
    High,
    /// It is past the hard cap.
    Overflow,
}

/// Bytes that wait to be written. They are kept in one piece, so one system call can take them all.
#[derive(Debug)]
pub struct Output {
    bytes: Vec<u8>,
    sent: usize,
    /// Boxed unless they are the default, which keeps an idle connection small.
    marks: Option<Box<Marks>>,
    /// No mark is below this.
    threshold: u32,
    is_high: bool,
}

impl Default for Output {
    fn default() -> Self {
        let threshold = Marks::default().threshold();
        Self { bytes: Vec::new(), sent: 0, marks: None, threshold, is_high: false }
    }
}

impl Output {
    /// The number of bytes that wait.
    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len() - self.sent
    }

    /// Whether none does.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the last mark that [`crossed`](Self::crossed) reported was the high one.
    #[inline]
    pub fn is_high(&self) -> bool {
        self.is_high
    }

    /// The limits.
    pub fn marks(&self) -> Marks {
        self.marks.as_deref().copied().unwrap_or_default()
    }

    /// Changes the limits. The low mark is kept below the high one.
    pub fn set_marks(&mut self, marks: Marks) {
        let high = marks.high.max(1);
        let marks = Marks { low: marks.low.min(high - 1), high, cap: marks.cap };
        (self.marks, self.threshold) = (Some(Box::new(marks)), marks.threshold());
    }

    /// The buffer, to append to. An empty queue may be given another.
    #[inline]
    pub fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }

    /// Gets the cache ready for the next append. A broadcast appends a little to each of very many
    /// queues, and would otherwise wait for memory every time.
    #[inline]
    pub fn warm_up(&self) {
        let end = self.bytes.as_ptr_range().end;
        sys::prefetch(end.wrapping_add(64));
        sys::prefetch(end.wrapping_add(128));
    }

    /// Whether [`crossed`](Self::crossed) may have something to report after an append.
    #[inline]
    pub fn is_near_limits(&self) -> bool {
        self.bytes.len() >= self.threshold as usize
    }

    /// The mark that the queue has crossed since the last call, if any.
    #[inline]
    pub fn crossed(&mut self) -> Option<Level> {
        let marks = self.marks();
        let level = match self.len() {
            len if len > marks.cap => return Some(Level::Overflow),
            len if !self.is_high && len >= marks.high => Level::High,
            len if self.is_high && len <= marks.low => Level::Low,
            _ => return None,
        };
        self.is_high = level == Level::High;
        Some(level)
    }

    /// Writes until the queue and the driver are empty, or the driver would block or fails.
    #[inline]
    pub fn write_to(&mut self, driver: &mut dyn Driver) -> io::Result<()> {
        while !self.is_empty() {
            match driver.write(&self.bytes[self.sent..]) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => self.sent += written,
                Err(error) => {
                    self.compact();
                    return Err(error);
                }
            }
        }
        self.bytes.clear();
        self.sent = 0;
        driver.flush()
    }

    /// Moves at most four bytes for each that was written, so the cost stays linear, and written
    /// bytes add at most a quarter to the memory that [`len`](Self::len) accounts for.
    fn compact(&mut self) {
        if self.sent >= self.len() / 4 {
            self.bytes.drain(..std::mem::take(&mut self.sent));
            self.bytes.shrink_to(4 * self.bytes.len().max(self.marks().high));
        }
    }

    /// Takes the waiting bytes, with their buffer.
    #[inline]
    pub fn take(&mut self) -> Vec<u8> {
        self.bytes.drain(..std::mem::take(&mut self.sent));
        std::mem::take(&mut self.bytes)
    }
}
