//! A `Stackable` in a wheel: changed, switched away from, and under a new driver.

use crate::support::{Probe, Rig, Tap};
use lenore::prelude::*;
use lenore::{Map, Record, RecordBlock};

fn lines() -> Stackable {
    Stackable::default().then(Lines::default())
}

fn lines_in_blocks() -> Stackable {
    Stackable::default().then(Block::default()).then(Lines::default())
}

fn note(me: &mut Probe, _: &mut Cx<Probe>, record: Record) {
    me.note(record.text());
}

#[test]
fn a_stage_pushed_by_the_handler_gets_the_next_record() {
    let mut rig = Rig::new();
    let peer = rig.connect(|io| {
        io.input(lines(), |me, _, line| -> Result {
            me.note(line.text());
            let bracket = Map::new(|line| format!("[{}]", line.text()));
            me.io().filter::<Stackable>()?.with(|stack| stack.push(bracket));
            Ok(())
        });
    });
    peer.send("a\nb\nc\n");
    rig.expect(&["a", "[b]", "[[c]]"]);
}

#[test]
fn what_a_removed_stage_held_is_delivered_without_more_input() {
    let mut rig = Rig::new();
    let peer = rig.connect(|io| io.input(lines().then(RecordBlock::new(2)), note));
    peer.send("a\nb\nc\n");
    rig.expect(&["ab"]);
    rig.act(|me, _| drop(me.io().filter::<Stackable>().unwrap().with(Stackable::pop)));
    rig.expect(&["c"]);
}

#[test]
fn a_new_filter_gets_what_the_stages_held() {
    let mut rig = Rig::new();
    let peer = rig.connect(|io| {
        io.input(lines_in_blocks(), |me, _, _| me.io().input(Lines::default(), Probe::note_line));
    });
    peer.send("5\0a\nb\ncd\n");
    rig.expect(&["b", "cd"]);
}

#[test]
fn what_the_stages_held_never_bypasses_a_new_driver() {
    let mut rig = Rig::new();
    let peer = rig.connect(|io| {
        io.input(lines_in_blocks(), |me, _, line| {
            me.note(line.text());
            if line.text() == "switch" {
                me.io().filter::<Stackable>().unwrap().with(Stackable::shift);
                me.io().driver(Tap::swap_case);
            }
        });
    });
    peer.send("11\0switch\nONE*TWO*");
    rig.expect(&["switch", "one", "two"]);
}
