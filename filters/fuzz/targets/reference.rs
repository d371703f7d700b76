#![no_main]

use lenore_filters::block::BigEndian;
use lenore_filters::{Block, Decoder, Filter, Put, Reference, Value};
use lenore_filters_fuzz::Case;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Tree {
    A,
    B(String, i64),
    C(Vec<Tree>),
    D { m: BTreeMap<String, Tree> },
    E(Option<Box<Tree>>),
    F(Vec<()>),
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some(case) = Case::new(data) else { return };
    let filter = || {
        let filter = match case.choice % 3 {
            0 => Reference::<Tree>::json(),
            1 => Reference::postcard().framed(Block::prefixed(BigEndian::<2>)),
            _ => Reference::postcard().zlib(),
        };
        filter.nesting(case.limit)
    };
    let values = case.check_cuts(|| Decoder::new(filter().lenient()), |value| value.ok());
    for value in values.into_iter().flatten().filter(|_| case.choice % 3 < 2) {
        let (mut wire, mut decoder) = (Vec::new(), Decoder::new(filter()));
        filter().put(Value(&value).item(), &mut wire).unwrap();
        decoder.feed(wire);
        assert_eq!(decoder.next_with(|value| value).unwrap(), Some(value));
    }
});
