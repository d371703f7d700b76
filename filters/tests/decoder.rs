//! `Decoder` keeps the caller's side of the `Filter` contract.

use lenore_filters::{Decoder, Filter, FilterError, Input, Item, Lines};

/// Gives digits, answers `?` with `!`, and skips the rest a byte at a time.
struct Digits;

impl Filter for Digits {
    type Record<'a> = u8;

    fn get(&mut self, input: Input<'_, '_>) -> Result<(usize, Option<u8>), FilterError> {
        let Some(&byte) = input.bytes.first() else { return Ok((0, None)) };
        if byte == b'?' {
            input.replies.push(b'!');
        }
        Ok((1, byte.is_ascii_digit().then(|| byte - b'0')))
    }

    fn put(&mut self, item: Item<'_>, output: &mut Vec<u8>) -> Result<(), FilterError> {
        item.write_to(output)
    }
}

#[test]
fn skipped_bytes_do_not_hide_the_record_behind_them() {
    let mut decoder = Decoder::new(Digits);
    decoder.feed("ab7c8");
    assert_eq!(decoder.next_with(|digit| digit).unwrap(), Some(7));
    assert_eq!(decoder.pending(), b"c8");
}

#[test]
fn replies_are_kept_until_taken() {
    let mut decoder = Decoder::new(Digits);
    decoder.feed("?1?");
    decoder.for_each(drop).unwrap();
    assert_eq!(decoder.take_replies(), b"!!");
    assert_eq!(decoder.take_replies(), b"");
}

#[test]
fn an_error_ends_the_input() {
    let mut decoder = Decoder::new(Lines::strict());
    decoder.feed(b"\xFF\ngood\n");
    assert!(decoder.next_with(str::len).is_err());
    assert_eq!(decoder.next_with(str::len).unwrap(), None);
}

#[test]
fn a_new_filter_searches_what_the_old_one_had_scanned() {
    let mut decoder = Decoder::new(Lines::default());
    decoder.feed("a;b");
    assert_eq!(decoder.next_with(str::len).unwrap(), None);
    let mut decoder = decoder.switch(Lines::default().ending(";"));
    assert_eq!(decoder.next_with(str::to_owned).unwrap().unwrap(), "a");
}

#[test]
#[should_panic(expected = "after the end of input")]
fn nothing_can_be_fed_after_the_end() {
    let mut decoder = Decoder::new(Digits);
    decoder.end();
    decoder.feed("1");
}
