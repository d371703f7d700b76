//! The RESP filter.

mod support;

use lenore_filters::resp::{Answer, parse_integer};
use lenore_filters::{Decoder, Filter, Put, Resp};
use proptest::collection::vec;
use proptest::prelude::*;
use support::cuts::{cut, seeded, sizes};

type Commands = Vec<Vec<Vec<u8>>>;

/// The commands, and what the filter replied.
fn decode<'a>(resp: Resp, chunks: impl IntoIterator<Item = &'a [u8]>) -> (Commands, String) {
    let (mut decoder, mut commands) = (Decoder::new(resp), Vec::new());
    let _ = chunks.into_iter().try_for_each(|chunk| {
        decoder.feed(chunk);
        decoder.for_each(|command| commands.push(command.map(Vec::from).collect()))
    });
    (commands, String::from_utf8(decoder.take_replies()).unwrap())
}

#[test]
fn inline_commands_are_split_as_redis_splits_them() {
    let wire = b"\r\n  set\t\"a b\\n\\x41\\\"\" 'it\\'s\\n' x\"y\" \"\"\n*0\r\n*-1\r\nPING\n";
    let words: [&[u8]; 5] = [b"set", b"a b\nA\"", b"it's\\n", b"xy", b""];
    assert_eq!(
        decode(Resp::default(), [&wire[..]]).0,
        [words.map(Vec::from).into(), vec![Vec::from("PING")]]
    );
}

#[test]
fn bad_input_is_refused_as_soon_as_it_shows() {
    let long = "x".repeat(64 << 10);
    for (wire, why) in [
        ("*x\r\n", "invalid multibulk length"),
        ("*99999999\r\n", "invalid multibulk length"),
        ("*1111111111111111111111111", "invalid multibulk length"),
        ("*1\r\n:", "expected '$', got ':'"),
        ("*1\r\n$-1\r\n", "invalid bulk length"),
        ("*1\r\n$16777216\r\n", "invalid bulk length"),
        ("*1\r\n$9223372036854775807\r\n", "invalid bulk length"),
        ("*1\r\n$1\r\nabc", "invalid bulk length"),
        ("echo \"open\n", "unbalanced quotes in request"),
        ("echo 'a'b\n", "unbalanced quotes in request"),
        (&long, "too big inline request"),
    ] {
        assert_eq!(
            decode(Resp::default(), [wire.as_bytes()]),
            (vec![], format!("-ERR Protocol error: {why}\r\n"))
        );
    }
}

#[test]
fn answers_are_written_in_either_version_and_stay_on_their_line() {
    let written = |is_resp3| {
        let (mut resp, mut wire) = (Resp::default(), Vec::new());
        resp.set_resp3(is_resp3);
        let answers = [
            Answer::Error("ERR a\r\n+b".into()),
            Answer::Integer(-7),
            Answer::Null,
            Answer::NullArray,
            Answer::Map(2),
        ];
        answers.iter().for_each(|answer| resp.put(answer.item(), &mut wire).unwrap());
        String::from_utf8(wire).unwrap()
    };
    assert_eq!(written(false), "-ERR a  +b\r\n:-7\r\n$-1\r\n*-1\r\n*4\r\n");
    assert_eq!(written(true), "-ERR a  +b\r\n:-7\r\n_\r\n_\r\n%2\r\n");
}

#[test]
fn integers_have_one_spelling() {
    for number in [0, 7, -7, i64::MIN, i64::MAX] {
        assert_eq!(parse_integer(number.to_string().as_bytes()), Some(number));
    }
    for text in ["", "-", "-0", "07", "+7", " 7", "7x", "9223372036854775808"] {
        assert_eq!(parse_integer(text.as_bytes()), None, "{text}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_is_put_comes_back_wherever_it_is_cut(commands in vec(vec(vec(any::<u8>(), 0..30), 1..5), 0..8), sizes in sizes()) {
        let (mut resp, mut wire) = (Resp::default(), Vec::new());
        for words in &commands {
            resp.put(Answer::Array(words.len()).item(), &mut wire).unwrap();
            words.iter().for_each(|word| resp.put(word.item(), &mut wire).unwrap());
        }
        prop_assert_eq!(decode(resp.clone(), cut(&wire, &sizes)), (commands.clone(), String::new()));

        // A switch after the first command finds exactly the rest.
        let mut decoder = Decoder::new(resp.clone());
        decoder.feed(&wire);
        decoder.next_with(|_| ()).unwrap();
        prop_assert_eq!(&decode(resp, [decoder.pending()]).0[..], commands.get(1..).unwrap_or_default());
    }

    #[test]
    fn junk_gives_the_same_wherever_it_is_cut(wire in "([*$][-012]{0,2}\r\n|\r\n|[a \"'\n]){0,24}", limit in 0..60_usize, sizes in sizes()) {
        let mut resp = Resp::default();
        resp.set_limit(limit);
        prop_assert_eq!(decode(resp.clone(), cut(wire.as_bytes(), &sizes)), decode(resp, [wire.as_bytes()]));
    }
}
