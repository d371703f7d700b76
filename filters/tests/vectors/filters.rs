//! Building the filter that a vector describes, with POE's defaults.

use crate::bytes;
use lenore_filters::block::BigEndian;
use lenore_filters::lines::Bytes;
use lenore_filters::stackable::Stage;
use lenore_filters::{Block, Grep, Lines, Map, Record, RecordBlock, Stackable, Stream};
use serde_json::Value;

/// Carries the records of the filters that take no bytes.
pub(crate) fn carrier() -> Block {
    Block::prefixed(BigEndian::<4>)
}

pub(crate) fn takes_records(spec: &Value) -> bool {
    matches!(name(spec), "map" | "grep" | "record_block")
}

pub(crate) fn name(spec: &Value) -> &str {
    spec["filter"].as_str().expect("a filter has a name")
}

pub(crate) fn number(value: &Value) -> Option<usize> {
    value.as_u64().map(|number| number as usize)
}

/// Only what cannot be parsed yet is buffered, so one limit stands for both of POE's.
fn limit(options: &Value) -> Option<usize> {
    ["max_length", "max_buffer"].iter().filter_map(|key| number(&options[key])).min()
}

pub(crate) fn lines(options: &Value) -> Lines<Bytes> {
    let mut lines = Lines::bytes().any_newline().crlf();
    if let Some(ending) = options.get("literal") {
        lines = lines.ending(bytes(ending));
    }
    if let Some(ending) = options.get("input_literal") {
        lines = lines.input_ending(bytes(ending));
    }
    if let Some(pattern) = options.get("input_regexp") {
        let escape = |byte: u8| match byte {
            ..0x80 => char::from(byte).to_string(),
            _ => format!(r"\x{byte:X}"),
        };
        let pattern: String = bytes(pattern).into_iter().map(escape).collect();
        lines = lines.input_regex(&format!("(?s-u){pattern}")).unwrap();
    }
    if options["auto_detect"] == true {
        lines = lines.auto_detect();
    }
    if let Some(ending) = options.get("output_literal") {
        lines = lines.output_ending(bytes(ending));
    }
    limit(options).into_iter().fold(lines, Lines::limit)
}

pub(crate) fn block(options: &Value) -> Block {
    let block = match (number(&options["block_size"]), options["length_codec"].as_str()) {
        (Some(size), _) => Block::fixed(size).unwrap(),
        (None, None) => Block::default(),
        (None, Some("u16be")) => Block::prefixed(BigEndian::<2>),
        (None, Some("u32be")) => Block::prefixed(BigEndian::<4>),
        (None, Some(other)) => panic!("unknown length codec {other}"),
    };
    limit(options).into_iter().fold(block, Block::limit)
}

pub(crate) fn stack(spec: &Value) -> Stackable {
    let carrier = takes_records(spec).then(|| carrier().into());
    carrier.into_iter().chain(stages(spec)).fold(Stackable::default(), Stackable::then)
}

fn stages(spec: &Value) -> Vec<Stage> {
    let options = &spec["options"];
    let code = |side| options.get(side).or(options.get("code")).and_then(Value::as_str);
    vec![match name(spec) {
        "line" => lines(options).into(),
        "block" => block(options).into(),
        "stream" => Stream.into(),
        "map" => Map::default().input(change(code("get"))).output(change(code("put"))).into(),
        "grep" => Grep::default().input(test(code("get"))).output(test(code("put"))).into(),
        "record_block" => RecordBlock::new(number(&options["block_size"]).unwrap())
            .check_put(options["check_put"] == true)
            .into(),
        "stackable" => {
            return options["filters"].as_array().unwrap().iter().flat_map(stages).collect();
        }
        other => panic!("unknown stage {other}"),
    }]
}

fn change(code: Option<&str>) -> fn(Record) -> Record {
    match code {
        None => |record| record,
        Some("upper") => |record| record.bytes().to_ascii_uppercase().into(),
        Some("lower") => |record| record.bytes().to_ascii_lowercase().into(),
        Some("reverse") => |record| Vec::from_iter(record.bytes().iter().rev().copied()).into(),
        Some("brackets") => |record| [b"[", &*record.bytes(), b"]"].concat().into(),
        Some(other) => panic!("unknown map code {other}"),
    }
}

fn test(code: Option<&str>) -> fn(&Record) -> bool {
    match code {
        None => |_| true,
        Some("nonempty") => |record| !record.bytes().is_empty(),
        Some("not_comment") => |record| !record.bytes().starts_with(b"#"),
        Some("digits") => {
            |record| !record.bytes().is_empty() && record.bytes().iter().all(u8::is_ascii_digit)
        }
        Some(other) => panic!("unknown grep code {other}"),
    }
}
