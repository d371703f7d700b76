//! Snapshots and tracing.

use crate::support::*;
use std::sync::Mutex;
use tracing::span::{Attributes, Id, Record};

#[test]
fn a_snapshot_says_what_holds_each_session_and_where_that_was_made() {
    everywhere(|rig| {
        let ((reader, _writer), mut handles) = (std::io::pipe().unwrap(), None);
        rig.spawn(|cx| {
            cx.alias("top")?;
            cx.spawn(|cx| {
                cx.after(HOUR, explode);
                cx.raise_count(cx.id(), "jobs")?;
                let watcher = cx.watch_io(reader, Interest::Read, explode)?;
                let reply = cx.reply(|_, _, _: Result<(), _>| {});
                let postback = cx.postback(Probe::say);
                handles = Some((watcher, cx.hold(), reply, postback.clone(), postback));
                Ok(Probe("p"))
            })
            .map(drop)
        })
        .unwrap();
        let snapshot = rig.snapshot();
        let [top, child] = &snapshot.sessions[..] else { panic!("{snapshot}") };
        assert_eq!((top.parent, child.parent, child.depth), (SessionId::KERNEL, top.id, 1));
        assert_eq!(top.aliases, ["top"]);
        assert!(snapshot.next_timer.is_some_and(|next| next > HOUR / 2));
        for holder in &child.holders {
            log(holder.what.split(',').next().unwrap());
            let file = holder.made_at.map(|place| place.file());
            assert_eq!(file, (!holder.what.contains("queued")).then_some(file!()), "{holder}");
        }
        expect(&[
            "watcher (Read)",
            "timer",
            "reply",
            "postback",
            "hold",
            "postback",
            "count \"jobs\" = 1",
            "2 queued events",
        ]);
        let text = snapshot.to_string();
        assert!(text.starts_with("2 sessions, 2 queued, 0 dead letters"), "{text}");
        assert!(
            text.contains(&format!("\n  suite::support::Probe {}\n    - ", child.id)),
            "{text}"
        );
    });
}

static TRACE: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Recorder;

impl tracing::Subscriber for Recorder {
    fn enabled(&self, _: &tracing::Metadata) -> bool {
        true
    }

    fn event(&self, event: &tracing::Event) {
        let mut line = String::new();
        event.record(&mut |field: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            line += &format!("{field}={value:?} ");
        });
        TRACE.lock().unwrap().push(line);
    }

    fn new_span(&self, _: &Attributes) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn a_subscriber_hears_of_every_event_session_and_signal() {
    isolated(|| {
        tracing::subscriber::set_global_default(Recorder).unwrap();
        everywhere(|rig| {
            rig.play(|cx| {
                (0..100).for_each(|_| cx.defer(Probe::say, "hello"));
                cx.signal(cx.id(), Signal::Hup, ())?;
                cx.defer(Probe::say, "too late");
                Ok(Probe("p"))
            });
            let trace = std::mem::take(&mut *TRACE.lock().unwrap());
            let count = |text| trace.iter().filter(|line| line.contains(text)).count();
            assert_eq!(count("handler=\"suite::support::Probe::say\""), 100, "{trace:#?}");
            for text in ["session starts", "session stops", "signal=HUP", "the receiver is gone"] {
                assert_eq!(count(text), 1, "{text} in {trace:#?}");
            }
        });
    })
    .survived();
}
