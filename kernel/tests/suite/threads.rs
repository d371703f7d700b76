//! Work on other threads.

use crate::support::{everywhere, expect, log};
use lenore_kernel::*;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};

#[test]
fn the_loop_runs_on_while_work_blocks() {
    everywhere(|rig| {
        let (release, gate) = mpsc::channel();
        rig.play(|cx| {
            cx.offload(move || gate.recv().unwrap(), |_, _, word: &str| log(word));
            cx.after(std::time::Duration::from_millis(1), move |_, _| release.send("done"));
            Ok(())
        });
        expect(&["done"]);
    });
}

#[test]
fn the_pool_is_bounded_and_skips_cancelled_work() {
    everywhere(|rig| {
        let (begun, (release, gate)) = (Arc::new(AtomicUsize::new(0)), mpsc::channel());
        rig.play(|cx| {
            cx.set_limits(|limits| limits.threads = 1);
            cx.offload(move || gate.recv().unwrap(), |_, _, ()| log("first"));
            let count = |begun: Arc<AtomicUsize>| move || begun.fetch_add(1, SeqCst);
            cx.offload(count(begun.clone()), |_, _, _| log("cancelled")).cancel();
            cx.offload(count(begun.clone()), |_, _, earlier| log(earlier));
            cx.after(std::time::Duration::ZERO, move |_, _| release.send(()));
            Ok(())
        });
        expect(&["first", "0"]);
    });
}

#[test]
fn a_panic_in_the_work_fails_the_session() {
    everywhere(|rig| {
        let start = |cx: &mut Cx<()>| {
            cx.offload(|| std::panic::resume_unwind(Box::new("far away")), |_, _, ()| log("ran"));
            Ok(())
        };
        rig.spawn(start).unwrap();
        let Reason::Failed(failure) = rig.run().reason else { panic!("it ran on") };
        assert_eq!(failure.error().downcast_ref().map(Panicked::message), Some("far away"));
        expect(&[]);
    });
}

#[test]
fn the_run_waits_for_work_whose_session_has_stopped() {
    everywhere(|rig| {
        let (finished, (alive, stopped)) = (Arc::new(AtomicUsize::new(0)), mpsc::channel::<()>());
        let flag = finished.clone();
        rig.play(|cx| {
            let work = move || flag.store(usize::from(stopped.recv().is_err()), SeqCst);
            cx.offload(work, |_, _, ()| log("delivered"));
            cx.after(std::time::Duration::MAX, |_, _| drop(alive));
            cx.stop();
            Ok(())
        });
        assert_eq!(finished.load(SeqCst), 1);
        expect(&[]);
    });
}
