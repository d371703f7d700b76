//! The scenario language.

use lenore::prelude::*;
use serde_json::Value;
use std::{collections::HashMap, rc::Rc, time::Duration};

pub(crate) struct Scenario {
    pub(crate) fuel: u64,
    pub(crate) start: Vec<String>,
    pub(crate) classes: HashMap<String, Class>,
}

/// A body for each event.
pub(crate) type Class = HashMap<String, Body>;
pub(crate) type Body = Rc<[Step]>;

pub(crate) struct Step {
    pub(crate) verb: String,
    pub(crate) op: Op,
}

/// Every event takes the words to print, and may answer with a number.
pub(crate) type Event = Name<Vec<String>, Option<u64>>;

pub(crate) enum Op {
    Note(u64),
    Return(u64),
    Post { target: String, event: Event, n: u64 },
    Call { target: String, event: Event, n: u64 },
    Spawn { class: String, n: u64 },
    DetachMyself,
    DetachChild(String),
    AliasSet(String),
    AliasRemove(String),
    RefInc { target: String, tag: String },
    RefDec { target: String, tag: String },
    Postback { slot: String, event: Event, n: u64 },
    Fire { slot: String, n: u64 },
    Drop(String),
    Delay { event: Event, wait: Duration, n: u64 },
    DelayAdd { slot: Option<String>, event: Event, wait: Duration, n: u64 },
    DelayAdjust { slot: String, wait: Duration },
    DelayRemove(String),
    Cancel(Event),
    CancelAll,
    Define(Event, Body),
    Undefine(Event),
    Sig(Signal, Event),
    Unsig(Signal),
    SigHandled,
    Signal { target: String, signal: Signal, n: u64 },
}

impl Scenario {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let json: Value = serde_json::from_str(text)?;
        Ok(Self {
            fuel: json["fuel"].as_u64().ok_or("`fuel` must be a number")?,
            start: serde_json::from_value(json["start"].clone())?,
            classes: table(&json["classes"], |class| table(class, body))?,
        })
    }
}

fn table<T>(json: &Value, parse: impl Fn(&Value) -> Result<T>) -> Result<HashMap<String, T>> {
    let entries = json.as_object().ok_or_else(|| format!("expected an object, found {json}"))?;
    entries.iter().map(|(key, value)| Ok((key.clone(), parse(value)?))).collect()
}

fn body(json: &Value) -> Result<Body> {
    let steps = json.as_array().ok_or_else(|| format!("expected a list, found {json}"))?;
    steps
        .iter()
        .map(|json| step(json).ok_or_else(|| format!("bad operation {json}").into()))
        .collect()
}

fn step(json: &Value) -> Option<Step> {
    let word = |at: usize| json[at].as_str().map(String::from);
    let number = |at: usize| json[at].as_u64();
    let event = |at| word(at).map(Event::owned);
    let seconds = |at| number(at).map(Duration::from_secs);
    let signal = |at| {
        use Signal::*;
        let signals = [Usr1, Usr2, Int, Term, Hup, Quit, Idle, Zombie];
        signals.into_iter().find(|signal| word(at) == Some(signal.to_string()))
    };
    let verb = word(0)?;
    let op = match &*verb {
        "note" => Op::Note(number(1)?),
        "return" => Op::Return(number(1)?),
        "post" => Op::Post { target: word(1)?, event: event(2)?, n: number(3)? },
        "yield" => Op::Post { target: "self".into(), event: event(1)?, n: number(2)? },
        "call" => Op::Call { target: word(1)?, event: event(2)?, n: number(3)? },
        "spawn" => Op::Spawn { class: word(1)?, n: number(2)? },
        "detach_myself" => Op::DetachMyself,
        "detach_child" => Op::DetachChild(word(1)?),
        "alias_set" => Op::AliasSet(word(1)?),
        "alias_remove" => Op::AliasRemove(word(1)?),
        "ref_inc" => Op::RefInc { target: word(1)?, tag: word(2)? },
        "ref_dec" => Op::RefDec { target: word(1)?, tag: word(2)? },
        "postback" => Op::Postback { slot: word(1)?, event: event(2)?, n: number(3)? },
        "fire" => Op::Fire { slot: word(1)?, n: number(2)? },
        "drop" => Op::Drop(word(1)?),
        "delay" => Op::Delay { event: event(1)?, wait: seconds(2)?, n: number(3)? },
        "delay_add" => {
            Op::DelayAdd { slot: None, event: event(1)?, wait: seconds(2)?, n: number(3)? }
        }
        "delay_set" => {
            Op::DelayAdd { slot: word(1), event: event(2)?, wait: seconds(3)?, n: number(4)? }
        }
        "delay_adjust" => Op::DelayAdjust { slot: word(1)?, wait: seconds(2)? },
        "delay_remove" => Op::DelayRemove(word(1)?),
        "cancel" => Op::Cancel(event(1)?),
        "cancel_all" => Op::CancelAll,
        "define" => Op::Define(event(1)?, body(&json[2]).ok()?),
        "undefine" => Op::Undefine(event(1)?),
        "sig" => Op::Sig(signal(1)?, event(2)?),
        "unsig" => Op::Unsig(signal(1)?),
        "sig_handled" => Op::SigHandled,
        "signal" => Op::Signal { target: word(1)?, signal: signal(2)?, n: number(3)? },
        _ => return None,
    };
    Some(Step { verb, op })
}
