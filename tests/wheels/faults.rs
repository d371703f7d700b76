//! Bad input, broken connections and broken filters cost only their own wheel or session.

use crate::common::is_alive;
use crate::support::{Probe, Rig};
use lenore::prelude::*;
use lenore::{FilterError, Input, Item, SysRW};

/// Answers each `?` by itself, panics at `!`, and gives other bytes one by one.
struct Touchy;

impl Filter for Touchy {
    type Record<'a> = char;

    fn get<'a>(&mut self, input: Input<'a, '_>) -> Result<(usize, Option<char>), FilterError> {
        match input.bytes.first() {
            None => Ok((0, None)),
            Some(b'!') => panic!("touched"),
            Some(b'?') => {
                input.replies.push(b'.');
                Ok((1, None))
            }
            Some(&byte) => Ok((1, Some(byte.into()))),
        }
    }

    fn put(&mut self, item: Item, output: &mut Vec<u8>) -> Result<(), FilterError> {
        item.write_to(output)?;
        match output.last() {
            Some(b'!') => panic!("touched"),
            Some(b'?') => Err(FilterError::Unwritable("no questions".into())),
            _ => Ok(()),
        }
    }
}

fn touchy(io: &ReadWrite<Probe>) {
    io.input(Touchy, |me, _, letter| me.note(letter));
}

#[test]
fn a_filter_can_reply_by_itself() {
    let mut rig = Rig::new();
    let mut peer = rig.connect(touchy);
    peer.send("?a?");
    peer.expect(&mut rig, "..");
    rig.expect(&["a"]);
}

#[test]
fn a_filter_that_panics_fails_its_session() {
    let mut rig = Rig::new();
    let mut peer = rig.connect(touchy);
    peer.send("a!b");
    peer.rest(&mut rig);
    let events = rig.events(2);
    assert!(events[0] == "a" && events[1].contains("touched"), "{events:?}");
    assert!(rig.run_out().is_success());
}

#[test]
fn a_filter_that_panics_closes_its_wheel_even_if_the_session_lives_on() {
    let mut rig = Rig::new();
    let mut peer = rig.connect(touchy);
    rig.act(|_, cx| cx.on_signal(Signal::Die, |_, cx| cx.handle_signal()));
    peer.send("!");
    peer.rest(&mut rig);
    assert!(rig.act(|me, _| !me.io().is_open()));
}

#[test]
fn a_filter_that_panics_on_a_childs_output_leaves_nothing_behind() {
    let mut rig = Rig::new();
    let pid = rig.act(|me, cx| {
        let run = Run::shell(cx, "echo !; exec sleep 600").stdout(Touchy, |_, _, _| ());
        me.runs.push(run.spawn().unwrap());
        me.runs[0].id()
    });
    assert!(rig.run_out().is_success());
    assert!(!is_alive(pid));
}

#[test]
fn a_refused_put_fails_the_session_names_the_place_and_sends_no_part_of_the_item() {
    let mut rig = Rig::new();
    let mut peer = rig.connect(touchy);
    rig.act(|me, _| me.io().put("fine"));
    let line = line!() + 1;
    rig.act(|me, _| me.io().put("why?"));
    assert_eq!(peer.rest(&mut rig), b"fine");
    let stop = rig.events(1).remove(0);
    assert!(stop.contains(&format!("faults.rs:{line}")) && stop.contains("no questions"), "{stop}");
}

#[test]
fn a_put_that_panics_sends_no_part_of_the_item() {
    let mut rig = Rig::new();
    let mut peer = rig.connect(touchy);
    rig.act(|_, cx| cx.defer(|me: &mut Probe, _: &mut Cx<Probe>| me.io().put("fine"), ()));
    rig.act(|_, cx| cx.defer(|me: &mut Probe, _: &mut Cx<Probe>| me.io().put("half!"), ()));
    assert_eq!(peer.rest(&mut rig), b"fine");
}

#[test]
fn a_handler_that_panics_gets_no_more_records_and_its_output_is_sent() {
    let mut rig = Rig::new();
    let mut peer = rig.connect(|io| {
        io.input(Lines::default(), |me, _, line| {
            me.io().put(line);
            assert_ne!(line, "two");
        });
    });
    peer.send("one\ntwo\nthree\n");
    assert_eq!(peer.rest(&mut rig), b"one\ntwo\n");
}

#[test]
fn a_line_over_the_limit_fails_the_wheel_after_the_lines_before_it() {
    let mut rig = Rig::new();
    let mut peer = rig.connect(|io| io.input(Lines::default().limit(4), Probe::echo));
    peer.send("four\nand no end in sight");
    assert_eq!(peer.rest(&mut rig), b"four\n");
    rig.expect(&["error: a record is over the limit of 4 bytes", "closed"]);
}

#[test]
fn a_reset_is_an_error_after_the_input_that_came_before_it() {
    for has_output in [false, true] {
        let mut rig = Rig::new();
        let peer = rig.connect(|io| io.input(Lines::default(), Probe::note_line));
        peer.send("line\n".repeat(200));
        peer.reset();
        if has_output {
            rig.act(|me, _| me.io().put("unheard"));
        }
        let events = rig.events(202);
        assert_eq!(events[..200], ["line"; 200]);
        assert!(events[200].starts_with("error: cannot") && events[201] == "closed");
    }
}

#[test]
fn a_reset_is_noticed_after_the_end_of_input() {
    let mut rig = Rig::new();
    let peer = rig.connect(|io| {
        io.input(Lines::default(), Probe::note_line);
        io.on_end(|me, _| me.note("end"));
        io.set_vital(true);
    });
    peer.finish();
    rig.expect(&["end"]);
    peer.reset();
    rig.expect(&["error: cannot write: connection reset", "closed", "stopped: its wheel closed"]);
}

#[test]
fn a_pipe_without_a_reader_is_an_error_not_a_signal() {
    let (mut rig, (_, writer)) = (Rig::new(), std::io::pipe().unwrap());
    rig.attach(SysRW::pair(None, Some(writer.into())).unwrap().into(), |_| ());
    // A child that another test is starting may hold the reading end for a moment.
    rig.until("a write fails", |rig| rig.act(|me, _| (me.io().put("x"), !me.io().is_open()).1));
    rig.expect(&["error: cannot write: Broken pipe (os error 32)", "closed"]);
}
