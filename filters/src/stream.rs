//! The filter that changes nothing.

use crate::{Filter, FilterError, Input, Item};

/// Passes bytes unchanged. Whatever has arrived is one record, and no record is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stream;

impl Filter for Stream {
    type Record<'a> = &'a [u8];

    #[inline]
    fn get<'a>(&mut self, input: Input<'a, '_>) -> Result<(usize, Option<&'a [u8]>), FilterError> {
        let bytes = &*input.bytes;
        Ok((bytes.len(), (!bytes.is_empty()).then_some(bytes)))
    }

    #[inline]
    fn put(&mut self, item: Item<'_>, output: &mut Vec<u8>) -> Result<(), FilterError> {
        item.write_to(output)
    }
}
