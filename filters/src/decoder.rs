//! Driving a filter without a wheel.

use crate::{Filter, FilterError, Input};

/// Feeds bytes to a filter and takes its records, as a wheel would.
///
/// ```
/// use lenore_filters::{Decoder, Lines, Stream};
///
/// let mut head = Decoder::new(Lines::default());
/// head.feed("UPL");
/// assert_eq!(head.next_with(str::to_owned)?, None);
/// head.feed("OAD\nraw\nbytes");
/// assert_eq!(head.next_with(str::to_owned)?.unwrap(), "UPLOAD");
///
/// let mut body = head.switch(Stream);
/// assert_eq!(body.next_with(<[u8]>::to_vec)?.unwrap(), b"raw\nbytes");
/// # Ok::<(), lenore_filters::FilterError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Decoder<F> {
    filter: F,
    state: State,
}

/// Everything that outlives a switch of filter.
#[derive(Clone, Debug, Default)]
struct State {
    buffer: Vec<u8>,
    /// How much of `buffer` the filter has used.
    used: usize,
    scratch: Vec<u8>,
    replies: Vec<u8>,
    ended: bool,
    lossless: bool,
    failed: bool,
}

impl<F: Filter> Decoder<F> {
    /// Starts with no input.
    pub fn new(filter: F) -> Self {
        Self { filter, state: State::default() }
    }

    /// Treats the input like a child's or a file's. See [`Input::lossless`].
    #[must_use]
    pub fn lossless(mut self) -> Self {
        self.state.lossless = true;
        self
    }

    /// Adds input.
    ///
    /// # Panics
    ///
    /// If the input has [ended](Self::end).
    pub fn feed(&mut self, bytes: impl AsRef<[u8]>) {
        let State { buffer, used, ended, .. } = &mut self.state;
        assert!(!*ended, "bytes were fed after the end of input");
        // Waiting until half is used keeps the moves linear, however few records are taken.
        if *used >= buffer.len() / 2 {
            buffer.drain(..std::mem::take(used));
        }
        buffer.extend_from_slice(bytes.as_ref());
    }

    /// Says that no more bytes will come, which may complete a last record.
    pub fn end(&mut self) {
        self.state.ended = true;
    }

    /// Lends the next record to `handler` and returns its answer, or `None` if no record is ready.
    ///
    /// # Errors
    ///
    /// The filter's. An error ends the input: every later call returns `None`.
    #[inline]
    pub fn next_with<T>(
        &mut self,
        handler: impl FnOnce(F::Record<'_>) -> T,
    ) -> Result<Option<T>, FilterError> {
        let state = &mut self.state;
        while !state.failed {
            let input = Input {
                bytes: &mut state.buffer[state.used..],
                scratch: &mut state.scratch,
                replies: &mut state.replies,
                ended: state.ended,
                lossless: state.lossless,
            };
            let (used, record) = self.filter.get(input).inspect_err(|_| state.failed = true)?;
            state.used += used;
            match record {
                Some(record) => return Ok(Some(handler(record))),
                None if used == 0 => break,
                None => {}
            }
        }
        Ok(None)
    }

    /// Lends every record that is ready to `handler`.
    ///
    /// # Errors
    ///
    /// As for [`next_with`](Self::next_with).
    #[inline]
    pub fn for_each(&mut self, mut handler: impl FnMut(F::Record<'_>)) -> Result<(), FilterError> {
        while self.next_with(&mut handler)?.is_some() {}
        Ok(())
    }

    /// The bytes that the filter has not used.
    pub fn pending(&self) -> &[u8] {
        &self.state.buffer[self.state.used..]
    }

    /// Takes what the filter has written of its own accord. See [`Input::replies`].
    pub fn take_replies(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.state.replies)
    }

    /// The filter, to change its settings or to `put` through it.
    pub fn filter_mut(&mut self) -> &mut F {
        &mut self.filter
    }

    /// Goes on with another filter, which starts at the first [pending](Self::pending) byte.
    #[must_use]
    pub fn switch<G: Filter>(self, filter: G) -> Decoder<G> {
        Decoder { filter, state: self.state }
    }
}
