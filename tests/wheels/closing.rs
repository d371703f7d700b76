//! Half-closes, what a peer is still owed, and closing without loss.

use crate::support::{GRACE, KIB, MIB, Probe, Rig};
use lenore::prelude::*;
use std::time::Duration;

#[test]
fn the_end_of_input_follows_an_unfinished_line_and_leaves_output_open() {
    let mut rig = Rig::new();
    let mut peer = rig.connect(|io| {
        io.input(Lines::default(), Probe::note_line);
        io.on_end(|me, _| me.note("end"));
    });
    peer.send("one\ntwo");
    peer.finish();
    rig.expect(&["one", "two", "end"]);
    rig.expect_nothing();
    rig.act(|me, _| {
        me.io().put("late");
        me.io().shutdown_output();
    });
    assert_eq!(peer.rest(&mut rig), b"late\n");
    rig.expect(&["closed"]);
}

#[test]
fn we_can_half_close_too() {
    let mut rig = Rig::new();
    let mut peer = rig.connect(|io| {
        io.input(Lines::default(), Probe::note_line);
        io.put("question");
        io.shutdown_output();
        io.put("dropped");
    });
    assert_eq!(peer.rest(&mut rig), b"question\n");
    peer.send("answer\n");
    rig.expect(&["answer"]);
    peer.finish();
    rig.expect(&["closed"]);
}

/// What a peer gets that sends one line and half-closes, if `handler` takes the line.
fn answer_from(handler: fn(&mut Probe, &mut Cx<Probe>)) -> String {
    let mut rig = Rig::new();
    let mut peer = rig.connect(move |io| {
        io.set_vital(true);
        io.input(Lines::default(), move |me, cx, _| handler(me, cx));
    });
    peer.send("ask\n");
    peer.finish();
    let answer = String::from_utf8(peer.rest(&mut rig)).unwrap();
    rig.expect(&["closed", "stopped: its wheel closed"]);
    answer
}

#[test]
fn mail_and_all_that_it_posts_on_is_a_debt() {
    struct Relay;
    impl Session for Relay {}
    impl Relay {
        fn pass(&mut self, cx: &mut Cx<Self>, hops: u32, asker: Addr<Probe>) {
            match hops {
                0 => cx.post(asker, |me: &mut Probe, _: &mut Cx<Probe>| me.io().put("relayed"), ()),
                _ => cx.defer(Self::pass, (hops - 1, asker)),
            }
        }
    }
    let answer = answer_from(|_, cx| {
        let asker = cx.addr();
        let start = move |cx: &mut Cx<Relay>| {
            cx.defer(Relay::pass, (10_000, asker));
            Ok(Relay)
        };
        cx.spawn(start).unwrap();
    });
    assert_eq!(answer, "relayed\n");
}

#[test]
fn an_open_reply_is_a_debt() {
    let answer = answer_from(|_, cx| {
        let reply = cx.reply(|me, _, text: Result<&str, NoReply>| me.io().put(text.unwrap()));
        cx.after(Duration::from_millis(50), |_, cx| _ = reply.send(cx, "replied"));
    });
    assert_eq!(answer, "replied\n");
}

#[test]
fn a_running_child_is_a_debt() {
    let answer = answer_from(|me, cx| {
        let run = Run::shell(cx, "sleep 0.05; echo printed")
            .stdout(Lines::default(), Probe::echo)
            .on_exit(|me, _, _| me.io().put("exited"));
        me.runs.push(run.spawn().unwrap());
    });
    assert_eq!(answer, "printed\nexited\n");
}

#[test]
fn timers_aliases_and_postbacks_are_not_debts() {
    let answer = answer_from(|_, cx| {
        cx.alias("probe").unwrap();
        let postback = cx.postback(|me, _, ()| me.io().put("too late"));
        cx.after(Duration::from_secs(3600), move |_, cx| postback.post(cx, ()));
    });
    assert_eq!(answer, "");
}

#[test]
fn closing_with_unread_input_loses_no_output() {
    let mut rig = Rig::new();
    let mut peer = rig.connect(|io| io.put_raw(vec![7; 4 * MIB]));
    peer.send("never read\n");
    rig.act(|_, cx| cx.stop());
    rig.until("the output has ended", |_| {
        peer.offer(b"nor this\n");
        peer.sip(64 * KIB)
    });
    assert_eq!(peer.received.len(), 4 * MIB);
    drop(peer);
    assert!(rig.run_out().is_success());
}

#[test]
fn the_flush_deadline_counts_from_the_last_progress() {
    let mut rig = Rig::new();
    rig.act(|_, cx| cx.set_limits(|limits| limits.grace = 3 * GRACE));
    let mut peer = rig.connect(|io| {
        io.put_raw(vec![7; 4 * MIB]);
        io.close();
    });
    while !peer.sip(128 * KIB) {
        rig.expect_nothing_for(GRACE / 5);
    }
    assert_eq!(peer.received.len(), 4 * MIB);
}

#[test]
fn a_peer_that_never_reads_is_given_up_on() {
    let mut rig = Rig::with_short_grace();
    let mut peer = rig.connect(|io| io.put_raw(vec![7; 4 * MIB]));
    let began = rig.kernel.now();
    rig.act(|_, cx| cx.stop());
    assert!(rig.run_out().is_success());
    assert!(rig.kernel.now() - began >= GRACE);
    assert!(peer.rest(&mut rig).len() < MIB);
}

#[test]
fn a_peer_that_has_everything_is_not_waited_for() {
    let mut rig = Rig::new();
    rig.act(|_, cx| cx.set_limits(|limits| limits.grace = Duration::MAX));
    let mut peer = rig.connect(|io| io.put("bye"));
    rig.act(|_, cx| cx.stop());
    assert!(rig.run_out().is_success());
    assert_eq!(peer.rest(&mut rig), b"bye\n");
}

#[test]
fn closing_from_the_input_handler_ends_the_records() {
    let mut rig = Rig::new();
    let mut peer = rig.connect(|io| {
        io.input(Lines::default(), |me, _, line| {
            me.io().put(line);
            me.wheels.clear();
        });
    });
    peer.send("one\ntwo\n");
    assert_eq!(peer.rest(&mut rig), b"one\n");
    rig.expect_nothing();
}

#[test]
fn only_abort_discards() {
    let mut rig = Rig::new();
    let mut peer = rig.connect(|io| {
        io.put("discarded");
        io.abort();
    });
    assert_eq!(peer.rest(&mut rig), b"");
}

#[test]
fn a_silent_peer_meets_the_idle_timeout_and_can_still_be_told() {
    let (mut rig, limit) = (Rig::new(), Duration::from_millis(400));
    let mut peer = rig.connect(move |io| {
        io.input(Lines::default(), Probe::note_line);
        io.set_idle_timeout(limit);
        io.on_error(|me, _, error| me.io().put(error.to_string()));
    });
    rig.expect_nothing();
    let last_word = rig.kernel.now();
    peer.send("awake\n");
    assert_eq!(peer.rest(&mut rig), b"idle for 400ms\n");
    assert!(rig.kernel.now() - last_word >= limit);
    rig.expect(&["awake", "closed"]);
}

#[test]
fn a_vital_wheel_that_closes_all_at_once_stops_its_session() {
    let mut rig = Rig::new();
    let (reader, _writer) = std::io::pipe().unwrap();
    rig.attach(lenore::SysRW::pair(Some(reader.into()), None).unwrap().into(), |io| {
        io.set_vital(true);
        io.set_idle_timeout(Duration::from_millis(1));
    });
    rig.expect(&["error: idle for 1ms", "closed", "stopped: its wheel closed"]);
}

#[test]
fn the_idle_timeout_can_be_lifted_or_endless() {
    for limit in [None, Some(Duration::MAX)] {
        let mut rig = Rig::new();
        let _peer = rig.connect(move |io| {
            io.set_idle_timeout(Duration::from_millis(1));
            io.set_idle_timeout(limit);
        });
        rig.expect_nothing();
    }
}
