//! Runs the vectors of every JSON file in this folder. README.md describes them.
#![cfg(all(feature = "http", feature = "regex"))]

mod filters;
mod httpd;

use filters::{block, carrier, lines, name, number, stack, takes_records};
use lenore_filters::{Decoder, Filter, FilterError, HttpServer, Put, Record, RecordBlock, Stream};
use serde_json::{Value, json};
use std::{fs, panic};

#[test]
fn every_vector_passes() {
    let mut vectors = Vec::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/vectors")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "json") {
            let file = serde_json::from_slice::<Vec<Value>>(&fs::read(&path).unwrap());
            vectors.extend(file.unwrap_or_else(|error| panic!("{}: {error}", path.display())));
        }
    }
    assert!(!vectors.is_empty());
    let failed = vectors.iter().filter(|vector| panic::catch_unwind(|| check(vector)).is_err());
    let failed: Vec<_> = failed.map(|vector| vector["id"].as_str().unwrap()).collect();
    assert!(failed.is_empty(), "{} of {} vectors fail: {failed:?}", failed.len(), vectors.len());
    println!("{} vectors pass", vectors.len());
}

/// What a vector gave, in its own notation.
#[derive(Default)]
struct Outcome {
    records: Vec<Value>,
    pending: Value,
    error: Value,
}

fn check(vector: &Value) {
    let id = &vector["id"];
    let outcome = match vector["op"].as_str() {
        Some("get") => get(vector),
        Some("put") => put(vector),
        other => panic!("{id}: unknown op {other:?}"),
    };
    assert_eq!(outcome.error, vector["error"], "the error of {id}");
    assert_eq!(Value::from(outcome.records), vector["expected"], "the records of {id}");
    if !vector["pending"].is_null() {
        assert_eq!(outcome.pending, vector["pending"], "what is pending after {id}");
    }
}

fn get(vector: &Value) -> Outcome {
    let chunks = list(&vector["input"]).iter().map(|entry| {
        if takes_records(vector) { write(&mut carrier(), [record(entry)]).0 } else { bytes(entry) }
    });
    let chunks = chunks.collect::<Vec<_>>().into_iter();
    let mut run = Run { chunks, until: None, is_http: false, outcome: Outcome::default() };
    let mut decoder = Decoder::new(Stream);
    let (mut spec, mut switches) = (vector, list(&vector["switches"]).iter());
    loop {
        let switch = switches.next();
        run.until = switch.and_then(|switch| number(&switch["after"]));
        run.is_http = name(spec) == "httpd";
        let options = &spec["options"];
        decoder = match name(spec) {
            "line" => run.read(decoder.switch(lines(options)), |line| Some(text(line))),
            "block" => run.read(decoder.switch(block(options)), |block| Some(text(block))),
            "stream" => run.read(decoder, |chunk| Some(text(chunk))),
            "httpd" if options["streaming"] == true => {
                run.read(decoder.switch(HttpServer::streaming()), httpd::part)
            }
            "httpd" => run.read(decoder.switch(httpd::server(options)), |request| {
                Some(httpd::request(&request))
            }),
            _ => run.read(decoder.switch(stack(spec)), |record| Some(notation(&record))),
        };
        match switch {
            Some(switch) if run.is_due() && run.outcome.error.is_null() => spec = switch,
            _ => break,
        }
    }
    let pending = decoder.pending();
    let pending = if takes_records(spec) { carried(pending).into() } else { text(pending) };
    Outcome { pending, ..run.outcome }
}

struct Run {
    chunks: std::vec::IntoIter<Vec<u8>>,
    /// The number of records after which the next switch comes.
    until: Option<usize>,
    is_http: bool,
    outcome: Outcome,
}

impl Run {
    fn is_due(&self) -> bool {
        self.until.is_some_and(|count| self.outcome.records.len() >= count)
    }

    /// Reads until a switch, an error or the last chunk.
    fn read<F: Filter>(
        &mut self,
        mut decoder: Decoder<F>,
        show: impl Fn(F::Record<'_>) -> Option<Value>,
    ) -> Decoder<Stream> {
        while !self.is_due() && self.outcome.error.is_null() {
            match decoder.next_with(&show) {
                Ok(Some(record)) => self.outcome.records.extend(record),
                Ok(None) => match self.chunks.next() {
                    Some(chunk) => decoder.feed(chunk),
                    None => break,
                },
                Err(error) if self.is_http => {
                    self.outcome.error = httpd::refusal(&error, &decoder.take_replies());
                }
                Err(error) => self.outcome.error = error_name(&error),
            }
        }
        decoder.switch(Stream)
    }
}

fn put(vector: &Value) -> Outcome {
    let (options, items) = (&vector["options"], list(&vector["input"]).iter());
    let mut pending = if takes_records(vector) { json!([]) } else { json!("") };
    let (wire, error) = match name(vector) {
        "line" => write(&mut lines(options), items.map(bytes)),
        "block" => write(&mut block(options), items.map(bytes)),
        "httpd" => write(&mut httpd::server(options), items.map(httpd::response)),
        "stream" => write(&mut Stream, items.map(bytes)),
        _ => {
            let mut stack = stack(vector);
            let written = write(&mut stack, items.map(record));
            if let Some(block) = stack.stage_mut::<RecordBlock>(1) {
                pending = block.unsent().iter().map(notation).collect();
            }
            written
        }
    };
    let records = if takes_records(vector) { carried(&wire) } else { vec![text(&wire)] };
    Outcome { records, pending, error }
}

/// The bytes written, and the error that stopped it.
fn write(filter: &mut impl Filter, items: impl IntoIterator<Item: Put>) -> (Vec<u8>, Value) {
    let mut wire = Vec::new();
    let result = items.into_iter().try_for_each(|item| filter.put(item.item(), &mut wire));
    (wire, result.map_or_else(|error| error_name(&error), |()| Value::Null))
}

fn carried(wire: &[u8]) -> Vec<Value> {
    let (mut decoder, mut records) = (Decoder::new(carrier()), Vec::new());
    decoder.feed(wire);
    decoder.end();
    decoder.for_each(|record| records.push(text(record))).unwrap();
    records
}

fn error_name(error: &FilterError) -> Value {
    match error {
        FilterError::TooLong { .. } => "too_long".into(),
        other => other.to_string().into(),
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().expect("a list")
}

fn bytes(value: &Value) -> Vec<u8> {
    value.as_str().expect("a string").chars().map(|c| u8::try_from(c).expect("a byte")).collect()
}

fn text(bytes: &[u8]) -> Value {
    bytes.iter().copied().map(char::from).collect::<String>().into()
}

fn record(value: &Value) -> Record {
    match value {
        Value::Array(members) => Record::group(members.iter().map(record)),
        _ => bytes(value).into(),
    }
}

fn notation(record: &Record) -> Value {
    match record {
        Record::Bytes(bytes) => text(bytes),
        Record::Group(members) => members.iter().map(notation).collect(),
    }
}
