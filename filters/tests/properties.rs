//! What holds for any input, however it is cut.

mod support;

use lenore_filters::lines::Form;
use lenore_filters::{Decoder, Lines, Stream};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use support::cuts::{cut, seeded, sizes};
use support::{decode, encode};

/// Bytes that are rich in endings, halves of endings and broken characters.
fn input() -> impl Strategy<Value = Vec<u8>> {
    const PARTS: &[&[u8]] = &[
        b"\n",
        b"\r",
        b"\r\n",
        b"a",
        b"ab",
        b"\xFF",
        b"\x80",
        b"\xF0\x9F",
        "é".as_bytes(),
        "🐦".as_bytes(),
        &[b'x'; 61],
    ];
    vec(select(PARTS), 0..40).prop_map(|parts| parts.concat())
}

fn every_ending<F: Form + Clone>(lines: Lines<F>) -> [Lines<F>; 6] {
    [
        lines.clone().crlf(),
        lines.clone().ending("\r\n"),
        lines.clone().ending("aab"),
        lines.clone().any_newline(),
        lines.clone().auto_detect(),
        lines,
    ]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn cuts_change_neither_records_nor_errors(
        input in input(),
        sizes in sizes(),
        limit in prop_oneof![0..12_usize, 0..300_usize],
    ) {
        for lines in every_ending(Lines::text().limit(limit)) {
            for decoder in [Decoder::new(lines.clone()), Decoder::new(lines).lossless()] {
                let whole = decode(decoder.clone(), [&input]);
                prop_assert_eq!(decode(decoder, cut(&input, &sizes)), whole);
            }
        }
    }

    #[test]
    fn text_agrees_with_the_standard_library(input in input()) {
        let text = String::from_utf8_lossy(&input);
        let expected: Vec<_> = text.lines().map(str::as_bytes).collect();
        prop_assert_eq!(decode(Decoder::new(Lines::text()), [&input]).records, expected);
    }

    #[test]
    fn pieces_are_within_the_limit_and_lose_nothing(input in input(), limit in 4..80_usize) {
        let text = String::from_utf8_lossy(&input).into_owned();
        let blanks = |records: &[Vec<u8>]| records.iter().filter(|line| line.is_empty()).count();
        for lines in every_ending(Lines::strict()) {
            let whole = decode(Decoder::new(lines.clone()), [&text]).records;
            let pieces = decode(Decoder::new(lines.limit(limit)).lossless(), [&text]).records;
            prop_assert!(pieces.iter().all(|piece| piece.len() <= limit));
            prop_assert_eq!(pieces.concat(), whole.concat());
            prop_assert_eq!(blanks(&pieces), blanks(&whole));
        }
    }

    #[test]
    fn what_is_put_comes_back(items in vec("[ax é🐦]{0,70}", 0..8), sizes in sizes()) {
        let expected: Vec<_> = items.iter().map(String::as_bytes).collect();
        for lines in every_ending(Lines::strict()) {
            let wire = encode(lines.clone(), &items).unwrap();
            prop_assert_eq!(&decode(Decoder::new(lines), cut(&wire, &sizes)).records, &expected);
        }
    }

    #[test]
    fn a_switch_at_any_record_loses_no_byte(
        head in vec("[ax é]{0,70}", 0..6),
        body in input(),
        sizes in sizes(),
    ) {
        for lines in [Lines::text(), Lines::text().crlf(), Lines::text().ending("aab")] {
            let wire = [encode(lines.clone(), &head).unwrap(), body.clone()].concat();
            let mut chunks = cut(&wire, &sizes);
            let mut decoder = Decoder::new(lines);
            for expected in &head {
                let line = loop {
                    match decoder.next_with(str::to_owned).unwrap() {
                        Some(line) => break line,
                        None => decoder.feed(chunks.next().unwrap()),
                    }
                };
                prop_assert_eq!(&line, expected);
            }
            prop_assert_eq!(&decode(decoder.switch(Stream), chunks).records.concat(), &body);
        }
    }
}
