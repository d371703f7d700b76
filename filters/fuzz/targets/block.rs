#![no_main]

use lenore_filters::block::{BigEndian, LittleEndian};
use lenore_filters::{Block, Decoder};
use lenore_filters_fuzz::Case;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some(case) = Case::new(data) else { return };
    let block = match case.choice % 4 {
        0 => Block::default(),
        1 => Block::prefixed(BigEndian::<2>),
        2 => Block::prefixed(LittleEndian::<8>),
        _ => Block::fixed(usize::from(case.choice)).unwrap(),
    };
    let limit = if case.limit == 0 { usize::MAX } else { case.limit };
    let blocks = case.check_cuts(|| Decoder::new(block.clone().limit(limit)), <[u8]>::to_vec);
    assert!(blocks.iter().all(|block| block.len() <= limit));
});
