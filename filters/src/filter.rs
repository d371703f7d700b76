//! The trait that every filter implements.

use crate::{FilterError, Item};

/// Both directions of one protocol.
///
/// A filter takes one record at a time and leaves the rest of the input where it is. That is what
/// makes a switch to another filter exact to the byte.
pub trait Filter: 'static {
    /// What the input handler gets. It borrows from [`Input`], never from the filter, because
    /// `put` needs the filter while the record is alive.
    type Record<'a>;

    /// Returns how many bytes it used, and the record if they completed one.
    ///
    /// `(0, None)` asks for more input. The unused bytes are offered again with the new ones behind
    /// them, so a filter can remember how far it has searched. Any other answer is followed by
    /// another call, even if no bytes are left. An error ends the input.
    fn get<'a>(
        &mut self,
        input: Input<'a, '_>,
    ) -> Result<(usize, Option<Self::Record<'a>>), FilterError>;

    /// Appends one encoded item to `output`, or refuses a kind that it cannot write.
    fn put(&mut self, item: Item<'_>, output: &mut Vec<u8>) -> Result<(), FilterError>;
}

/// What a wheel lends its filter for one record.
#[derive(Debug)]
pub struct Input<'a, 'out> {
    /// The unread bytes. Those that the call uses may be decoded in place.
    pub bytes: &'a mut [u8],
    /// Room for a record that is not a slice of `bytes`. It holds leftovers: clear it before use.
    pub scratch: &'a mut Vec<u8>,
    /// The filter's own output, such as a pong or a 400. Append only.
    pub replies: &'out mut Vec<u8>,
    /// No more bytes will come.
    pub ended: bool,
    /// The bytes come from a child or a file, which cannot be told to stop. A record over the limit
    /// should be given in pieces if it can be, not refused.
    pub lossless: bool,
}
