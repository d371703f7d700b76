//! Running a filter over bytes.

use lenore_filters::{Decoder, Filter, FilterError, Put};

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
        for<'a> F::Record<'a>: AsRef<[u8]>,
    {
        if let Err(error) = decoder.for_each(|record| self.records.push(record.as_ref().to_vec())) {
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
    for<'a> F::Record<'a>: AsRef<[u8]>,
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
