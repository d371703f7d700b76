//! What the kernel writes to stderr.

use crate::support::*;
use std::process::{ExitCode, Termination};

const LIMIT: Duration = Duration::from_millis(100);

fn dawdle(_: &mut (), _: &mut Cx<()>) {
    std::thread::sleep(2 * LIMIT);
}

/// A loaded machine must not add warnings of its own.
fn ignore_slowness(cx: &mut Cx<()>) {
    cx.set_limits(|limits| limits.slow_handler = Duration::MAX);
}

#[test]
fn a_failure_is_one_line_that_names_the_place_and_escapes_its_text() {
    fn quote(_: &mut Probe, _: &mut Cx<Probe>) -> Result {
        Err("bad\nlenore: \x1b[2J".into())
    }
    let remains = isolated(|| {
        let ended = run(|cx| {
            ignore_slowness(cx);
            let probe = cx.spawn(Probe::held("p"))?;
            cx.post(probe, quote, ());
            Ok(())
        });
        assert!(ended.is_success());
    });
    let [line] = remains.survived()[..] else { panic!("{}", remains.stderr) };
    assert_eq!(line, r"Probe #2 failed in quote: bad\nlenore: \u{1b}[2J");
}

#[test]
fn a_failure_and_that_of_its_die_handler_are_both_reported() {
    let remains = isolated(|| {
        let ended = run(|cx| {
            ignore_slowness(cx);
            cx.on_signal(Signal::Die, |_, _| Err::<(), _>("second"));
            cx.after(MS, |_, _| Err::<(), _>("first"));
            Ok(())
        });
        assert_eq!(ended.report(), ExitCode::FAILURE);
    });
    let [first, second] = remains.survived()[..] else { panic!("{}", remains.stderr) };
    assert!(first.ends_with(": first") && second.ends_with(": second"));
}

#[test]
fn the_error_of_a_start_function_is_reported_once() {
    let remains = isolated(|| {
        assert_eq!(run::<()>(|_| Err("no luck".into())).report(), ExitCode::FAILURE);
    });
    assert_eq!(remains.survived(), ["no luck"]);
}

#[test]
fn a_storm_of_failures_is_cut_short_and_counted() {
    let remains = isolated(|| {
        let ended = run(|cx| {
            ignore_slowness(cx);
            for _ in 0..1000 {
                let child = cx.spawn(|_| Ok(()))?;
                cx.post(child, |_: &mut (), _: &mut Cx<()>| Err::<(), _>("oops"), ());
            }
            Ok(())
        });
        assert!(ended.is_success());
    });
    let lines = remains.survived();
    let failures = |line: &&str| {
        line.strip_suffix(" more reports were left out").map_or(1, |count| count.parse().unwrap())
    };
    assert!(lines.len() < 100);
    assert_eq!(lines.iter().map(failures).sum::<u32>(), 1000);
}

#[track_caller]
fn expect_blame(culprit: &str, start: fn(&mut Cx<()>) -> Result) {
    let remains = isolated(|| {
        everywhere(move |rig| {
            rig.play(|cx| {
                cx.set_limits(|limits| limits.slow_handler = LIMIT);
                start(cx)
            });
        });
    });
    let blames = |line: &&str| line.starts_with(culprit) && line.contains("blocked the loop for");
    assert!(remains.survived().into_iter().filter(blames).count() >= 3, "{}", remains.stderr);
}

#[test]
fn a_slow_handler_is_named() {
    expect_blame("dawdle of ()", |cx| {
        cx.defer(dawdle, ());
        Ok(())
    });
}

#[test]
fn a_slow_handler_in_a_busy_kernel_is_named_the_second_time() {
    fn burst(_: &mut (), cx: &mut Cx<()>, again: bool) {
        (0..100).for_each(|_| cx.defer(note, "quick"));
        cx.defer(dawdle, ());
        if again {
            cx.defer(|_: &mut (), cx: &mut Cx<()>| cx.delay(MS, burst, false), ());
        }
    }
    expect_blame("dawdle of ()", |cx| {
        cx.defer(burst, true);
        Ok(())
    });
}

#[test]
fn a_slow_stop_hook_is_named() {
    struct Lingering;
    impl Session for Lingering {
        fn stop(&mut self, _: &mut Cx<Self>, _: &Cause) -> Result {
            std::thread::sleep(2 * LIMIT);
            Ok(())
        }
    }
    expect_blame("the `stop` hook of Lingering", |cx| cx.spawn(|_| Ok(Lingering)).map(drop));
}
