//! What the fuzz targets share.

use lenore_filters::http::Part;
use lenore_filters::{Decoder, Filter};
use std::fmt::Debug;

/// A fuzzer's input: three bytes of choices, and then the wire.
#[derive(Clone, Copy, Debug)]
pub struct Case<'a> {
    /// Picks the filter's settings.
    pub choice: u8,
    /// A small limit for the filter.
    pub limit: usize,
    /// The size of each read.
    pub read: usize,
    /// The bytes to decode.
    pub wire: &'a [u8],
}

impl<'a> Case<'a> {
    pub fn new(data: &'a [u8]) -> Option<Self> {
        let (&[choice, limit, read], wire) = data.split_first_chunk()?;
        Some(Self { choice, limit: limit.into(), read: usize::from(read % 32) + 1, wire })
    }

    /// Decodes the wire in one read and in many. Both must give the same records, and both or
    /// neither must fail. Returns the records.
    pub fn check_cuts<F: Filter, T: Debug + PartialEq>(
        self,
        decoder: impl Fn() -> Decoder<F>,
        keep: impl Fn(F::Record<'_>) -> T,
    ) -> Vec<T> {
        let whole = Self { read: usize::MAX, ..self }.decode(decoder(), &keep);
        assert_eq!(self.decode(decoder(), &keep), whole);
        whole.0
    }

    /// Like [`check_cuts`](Self::check_cuts) for messages in parts, whose pieces follow the reads.
    pub fn check_parts<F: Filter>(
        self,
        decoder: impl Fn() -> Decoder<F>,
        keep: impl Fn(F::Record<'_>) -> Vec<u8>,
    ) {
        let [whole, cut] = [Self { read: usize::MAX, ..self }, self].map(|case| {
            let (parts, failed) = case.decode(decoder(), &keep);
            (parts.concat(), failed)
        });
        assert_eq!(cut, whole);
    }

    /// The records, and whether an error ended them.
    fn decode<F: Filter, T>(
        self,
        mut decoder: Decoder<F>,
        keep: impl Fn(F::Record<'_>) -> T,
    ) -> (Vec<T>, bool) {
        let mut records = Vec::new();
        let mut drain = |it: &mut Decoder<F>| it.for_each(|record| records.push(keep(record)));
        let result = self.wire.chunks(self.read).try_for_each(|chunk| {
            decoder.feed(chunk);
            drain(&mut decoder)
        });
        decoder.end();
        let failed = result.and_then(|()| drain(&mut decoder)).is_err();
        (records, failed)
    }
}

/// Spells a part out, with `head` for a head.
pub fn spell<M>(part: Part<'_, M>, head: impl Fn(M) -> String) -> Vec<u8> {
    match part {
        Part::Head(message) => head(message).into(),
        Part::Body(piece) => piece.into(),
        Part::End => b"<end>".into(),
    }
}
