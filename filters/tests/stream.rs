//! `Stream` changes nothing.

mod support;

use lenore_filters::{Decoder, Stream};
use support::{decode, encode};

#[test]
fn each_read_is_a_record_and_none_is_empty() {
    let outcome = decode(Decoder::new(Stream), [&b""[..], b"a\r\nb", b"", b"\0\xFF"]);
    assert_eq!(outcome.records, [&b"a\r\nb"[..], b"\0\xFF"]);
}

#[test]
fn output_gains_nothing() {
    assert_eq!(encode(Stream, ["a\n", "", "\0b"]).unwrap(), b"a\n\0b");
}
