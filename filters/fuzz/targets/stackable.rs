#![no_main]

use lenore_filters::block::BigEndian;
use lenore_filters::stackable::Stage;
use lenore_filters::{Block, Decoder, Grep, Lines, Map, Record, RecordBlock, Stackable};
use lenore_filters_fuzz::Case;

fn stage(choice: u8) -> Stage {
    match choice % 8 {
        0 => Lines::text().into(),
        1 => Lines::bytes().any_newline().limit(9).into(),
        2 => Block::prefixed(BigEndian::<1>).into(),
        3 => Stackable::default().then(Block::fixed(5).unwrap()).then(Lines::bytes()).into(),
        4 => Map::new(|record| record.bytes().to_ascii_uppercase()).into(),
        5 => Map::default().flat_input(|record: Record| record.members().to_vec()).into(),
        6 => Grep::new(|record| !record.bytes().starts_with(b"#")).into(),
        _ => RecordBlock::new(2).into(),
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some(case) = Case::new(data) else { return };
    let choices = [case.choice >> 6, case.choice >> 3, case.choice];
    let stack = || choices.map(stage).into_iter().fold(Stackable::default(), Stackable::then);
    case.check_cuts(|| Decoder::new(stack()), |record| record);

    // The first byte of each read also says how to change the stack.
    let mut decoder = Decoder::new(stack().limit(case.limit)).lossless();
    for chunk in case.wire.chunks(case.read) {
        decoder.feed(chunk);
        if decoder.next_with(drop).is_err() {
            return;
        }
        let stack = decoder.filter_mut();
        let index = usize::from(chunk[0] >> 3) % (stack.stages().len() + 1);
        match chunk[0] >> 6 {
            0 if stack.stages().len() < 5 => stack.insert(index, stage(chunk[0])),
            1 => drop(stack.remove(index)),
            _ => {}
        }
    }
    decoder.end();
    if decoder.for_each(drop).is_ok() {
        assert_eq!(decoder.pending(), b"");
    }
});
