//! Running a filter over bytes.
#![allow(dead_code, reason = "each test program uses its own part")]

pub(crate) mod cuts;

use lenore_filters::{Decoder, Filter, FilterError, Frame, Put};

/// The records so far, and the error that ended them.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Outcome {
    pub(crate) records: Vec<Vec<u8>>,
    pub(crate) error: Option<String>,
}

impl Outcome {
    /// Adds every record that is ready.
    pub(crate) fn drain<F: Filter>(&mut self, decoder: &mut Decoder<F>)
    where
        for<'a> F::Record<'a>: Frame<'a>,
    {
        if let Err(error) = decoder.for_each(|record| self.records.push(record.into_bytes().into()))
        {
            self.error = Some(error.to_string());
        }
    }
}

/// Feeds each chunk, then ends the input, taking records as soon as they are ready.
pub(crate) fn decode<F: Filter>(
    mut decoder: Decoder<F>,
    chunks: impl IntoIterator<Item: AsRef<[u8]>>,
) -> Outcome
where
    for<'a> F::Record<'a>: Frame<'a>,
{
    let mut outcome = Outcome::default();
    for chunk in chunks {
        decoder.feed(chunk);
        outcome.drain(&mut decoder);
    }
    decoder.end();
    outcome.drain(&mut decoder);
    outcome
}

pub(crate) fn encode(
    mut filter: impl Filter,
    items: impl IntoIterator<Item: Put>,
) -> Result<Vec<u8>, FilterError> {
    let mut output = Vec::new();
    items.into_iter().try_for_each(|item| filter.put(item.item(), &mut output))?;
    Ok(output)
}

/// Takes `count` records, and feeds no more chunks than they need.
pub(crate) fn take<F: Filter>(
    decoder: &mut Decoder<F>,
    chunks: &mut impl Iterator<Item: AsRef<[u8]>>,
    count: usize,
) -> Vec<Vec<u8>>
where
    for<'a> F::Record<'a>: Frame<'a>,
{
    let mut records = Vec::new();
    while records.len() < count {
        match decoder.next_with(|record| record.into_bytes().into_owned()).unwrap() {
            Some(record) => records.push(record),
            None => decoder.feed(chunks.next().expect("a record is missing")),
        }
    }
    records
}

/// All that a switch to `Stream` would find, now and in `chunks`.
pub(crate) fn rest<F: Filter>(
    decoder: Decoder<F>,
    chunks: impl IntoIterator<Item: AsRef<[u8]>>,
) -> Vec<u8> {
    decode(decoder.switch(lenore_filters::Stream), chunks).records.concat()
}
