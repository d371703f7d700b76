//! Cutting input at random.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub(crate) fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1845),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Sizes of reads, to be used in rotation.
pub(crate) fn sizes() -> impl Strategy<Value = Vec<usize>> {
    vec(prop_oneof![1..4_usize, 1..200_usize], 1..6)
}

pub(crate) fn cut<'a>(mut bytes: &'a [u8], sizes: &'a [usize]) -> impl Iterator<Item = &'a [u8]> {
    sizes.iter().cycle().map_while(move |&size| {
        bytes.split_off(..size.min(bytes.len())).filter(|chunk| !chunk.is_empty())
    })
}
