//! One wheel's input as another's output.

use crate::support::{KIB, MIB, Peer, Probe, Rig};
use lenore::prelude::*;

/// The peers of two wheels, of which `set_up` pipes the first to the second.
fn piped(set_up: fn(&ReadWrite<Probe>, &ReadWrite<Probe>)) -> (Rig, Peer, Peer) {
    let mut rig = Rig::new();
    let (source, sink) = (rig.connect(|_| {}), rig.connect(|_| {}));
    rig.act(move |me, _| set_up(&me.wheels[0], &me.wheels[1]));
    (rig, source, sink)
}

#[test]
fn a_slow_sink_holds_the_source_back_and_gets_every_byte() {
    let (mut rig, source, mut sink) = piped(|from, to| from.pipe(to));
    let bytes: Vec<u8> = (0..24 * MIB).map(|n| (n % 251) as u8).collect();
    let mut sent = 0;
    rig.until("the sink is high", |rig| {
        sent += source.offer(&bytes[sent..]);
        rig.act(|me, _| me.wheels[1].is_high())
    });
    rig.until("all is sent", |rig| {
        assert!(rig.act(|me, _| me.wheels[1].queued()) <= Marks::default().high + 64 * KIB);
        sent += source.offer(&bytes[sent..]);
        sink.sip(200 * KIB);
        sent == bytes.len()
    });
    source.finish();
    assert!(sink.rest(&mut rig) == bytes);
}

#[test]
fn each_direction_of_a_pair_ends_by_itself() {
    let (mut rig, mut left, mut right) = piped(|left, right| {
        left.pipe(right);
        right.pipe(left);
    });
    left.send("question");
    left.finish();
    assert_eq!(right.rest(&mut rig), b"question");
    right.send("answer");
    right.finish();
    assert_eq!(left.rest(&mut rig), b"answer");
    rig.expect(&["closed", "closed"]);
}

#[test]
fn a_pipe_starts_at_the_byte_after_a_record_and_can_be_undone() {
    let (mut rig, source, mut sink) = piped(|from, _| {
        from.input(Lines::default(), |me, _, _| me.wheels[0].pipe(&me.wheels[1]));
    });
    source.send("CONNECT\nraw\r\nbytes");
    sink.expect(&mut rig, "raw\r\nbytes");
    rig.act(|me, _| me.io().input(Lines::default(), Probe::note_line));
    source.send("mine again");
    source.finish();
    rig.expect(&["mine again", "closed"]);
    rig.act(|me, _| me.wheels[1].put("still open"));
    sink.expect(&mut rig, "still open\n");
}

#[test]
fn a_transform_changes_the_bytes_and_its_error_fails_only_the_source() {
    let (mut rig, source, mut sink) = piped(|from, to| {
        from.pipe_with(to, |bytes, out| {
            out.extend(str::from_utf8(bytes)?.to_uppercase().bytes());
            Ok(())
        });
    });
    source.send("raven");
    sink.expect(&mut rig, "RAVEN");
    source.send([0xff]);
    assert!(rig.events(2)[0].contains("invalid utf-8"));
    assert!(rig.act(|me, _| me.wheels[1].is_open()));
}

#[test]
fn a_closed_sink_pauses_the_source_and_no_input_is_lost() {
    let (mut rig, source, _sink) = piped(|from, to| {
        from.pipe(to);
        to.close();
    });
    source.send("kept\n");
    rig.expect_nothing();
    rig.act(|me, _| {
        me.io().input(Lines::default(), Probe::note_line);
        me.io().resume();
    });
    rig.expect(&["kept"]);
}

#[test]
fn flush_writes_inside_the_handler_and_input_can_be_shut_down_alone() {
    let mut rig = Rig::new();
    let mut peer = rig.connect(|io| {
        io.input(Lines::default(), |me, _, line| {
            me.io().shutdown_input();
            me.io().put(line);
            me.io().flush();
            me.note(me.io().queued());
        });
    });
    peer.send("one\ntwo\n");
    rig.expect(&["0"]);
    rig.act(|me, _| me.io().shutdown_output());
    assert_eq!(peer.rest(&mut rig), b"one\n");
    rig.expect(&["closed"]);
}

#[test]
fn a_sink_that_is_reset_in_a_bulk_transfer_costs_only_itself() {
    let (mut rig, source, mut sink) = piped(|from, to| from.pipe(to));
    let bytes = vec![7; 4 * MIB];
    rig.until("the transfer is under way", |_| {
        source.offer(&bytes);
        sink.sip(usize::MAX);
        sink.received.len() > 8 * MIB
    });
    sink.reset();
    rig.until("the sink has failed", |rig| {
        source.offer(&bytes);
        rig.log().len() >= 2
    });
    assert!(rig.events(2)[0].starts_with("error: cannot write"));
    assert!(rig.act(|me, _| me.io().is_open()));
}
