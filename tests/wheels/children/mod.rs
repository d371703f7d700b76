//! Child processes: their output, their final event, and their end.

mod identity;
mod lifetime;
mod pty;
mod scale;
mod streams;
mod surroundings;

use crate::common::{is_alive, stat, wait_until};
use crate::support::{MIB, Probe, Rig};
use lenore::RunBuilder;
use lenore::prelude::*;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::time::Duration;

pub(crate) const SUCCESS: &str = "exit status: 0";
pub(crate) const TERMINATED: &str = "signal: 15 (SIGTERM)";
pub(crate) const KILLED: &str = "signal: 9 (SIGKILL)";

pub(crate) trait SetUp:
    for<'c, 'k> FnOnce(RunBuilder<'c, 'k, Probe>) -> RunBuilder<'c, 'k, Probe> + 'static
{
}

impl<F> SetUp for F where
    F: for<'c, 'k> FnOnce(RunBuilder<'c, 'k, Probe>) -> RunBuilder<'c, 'k, Probe> + 'static
{
}

/// Runs a program whose output and status are noted, and returns its pid.
pub(crate) fn command(rig: &mut Rig, words: &[&str], set_up: impl SetUp) -> io::Result<u32> {
    let words: Vec<_> = words.iter().map(ToString::to_string).collect();
    rig.act(move |me, cx| {
        let run = Run::command(cx, words)
            .stdout(Lines::default(), Probe::note_line)
            .on_exit(|me, _, status| me.note(status));
        me.runs.push(set_up(run).spawn()?);
        Ok(me.runs.last().unwrap().id())
    })
}

pub(crate) fn shell_with(rig: &mut Rig, line: &str, set_up: impl SetUp) -> u32 {
    command(rig, &["/bin/sh", "-c", line], set_up).unwrap()
}

pub(crate) fn shell(rig: &mut Rig, line: &str) -> u32 {
    shell_with(rig, line, |run| run)
}

/// Takes the first event, a pid that the child has printed.
pub(crate) fn printed_pid(rig: &mut Rig) -> u32 {
    rig.events(1)[0].parse().unwrap()
}

/// An empty folder for one test.
pub(crate) fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}-{}", process::id()));
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    folder.canonicalize().unwrap()
}

/// Has the calling test run in a process of its own, and says whether this is that process.
fn is_alone() -> bool {
    const MARK: &str = "LENORE_TEST_ALONE";
    if std::env::var_os(MARK).is_some() {
        return true;
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .env(MARK, "1")
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("1 passed"), "{report}");
    false
}

fn numbers_then(count: u32, last: &str) -> Vec<String> {
    (1..=count).map(|n| n.to_string()).chain([last.into()]).collect()
}

#[test]
fn all_output_comes_before_the_one_final_event() {
    let mut rig = Rig::new();
    shell(&mut rig, "seq 29999; printf 30000; exit 3");
    assert_eq!(rig.events(30001), numbers_then(30000, "exit status: 3"));
    rig.expect_nothing();
    assert!(rig.act(|me, _| !me.runs[0].is_running()));
}

#[test]
fn stderr_is_apart_or_merged() {
    let mut rig = Rig::new();
    shell_with(&mut rig, "echo oops >&2", |run| {
        run.stderr(Lines::default(), |me, _, line| me.note(format_args!("stderr: {line}")))
    });
    rig.expect(&["stderr: oops", SUCCESS]);
    shell_with(&mut rig, "echo a; echo b >&2; echo c", |run| run.merge_stderr());
    rig.expect(&["a", "b", "c", SUCCESS]);
}

#[test]
fn a_large_feed_arrives_whole_and_one_that_is_not_read_does_no_harm() {
    let mut rig = Rig::new();
    shell_with(&mut rig, "wc -c", |run| run.feed(vec![0; 4 * MIB]));
    rig.expect(&["4194304", SUCCESS]);
    shell_with(&mut rig, "true", |run| run.feed(vec![0; 4 * MIB]));
    rig.expect(&[SUCCESS]);
    shell_with(&mut rig, "wc -c", |run| run.feed(""));
    rig.expect(&["0", SUCCESS]);
}

#[test]
fn a_prompt_without_a_newline_can_be_answered() {
    let mut rig = Rig::new();
    shell_with(&mut rig, "printf 'name? '; read name; printf $name; cat", |run| {
        run.stdin(Lines::default()).stdout(Stream, |me, _, bytes| me.note(bytes.escape_ascii()))
    });
    rig.expect(&["name? "]);
    rig.act(|me, _| me.runs[0].stdin().unwrap().put("raven"));
    rig.expect(&["raven"]);
    rig.act(|me, _| me.runs[0].stdin().unwrap().shutdown_output());
    rig.expect(&[SUCCESS]);
}

#[test]
fn a_line_over_the_limit_comes_in_pieces() {
    let mut rig = Rig::new();
    shell_with(&mut rig, "echo abcdefghij", |run| {
        run.stdout(Lines::default().limit(4), Probe::note_line)
    });
    rig.expect(&["abcd", "efgh", "ij", SUCCESS]);
}

#[test]
fn a_program_that_cannot_run_is_an_error_that_names_it() {
    let mut rig = Rig::new();
    let error = rig.act(|_, cx| {
        assert!(Run::command(cx, [""; 0]).spawn().is_err());
        assert!(Run::command(cx, ["echo", "a\0b"]).spawn().is_err());
        let run = Run::command(cx, ["/no/such/program"]).feed("input");
        run.stdout(Lines::default(), Probe::note_line).spawn().unwrap_err()
    });
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert!(error.to_string().contains("/no/such/program"));
    rig.act(|_, cx| cx.stop());
    assert!(rig.run_out().is_success());
}

#[test]
fn a_grandchild_that_keeps_the_pipe_open_delays_the_end_briefly_and_is_then_ended() {
    let mut rig = Rig::new();
    shell(&mut rig, "sleep 600 & echo $!; printf unfinished");
    let events = rig.events(3);
    assert_eq!(events[1..], ["unfinished", SUCCESS]);
    rig.until("the grandchild is dead", |_| !is_alive(events[0].parse().unwrap()));
}

#[test]
fn a_grandchild_that_never_stops_printing_cannot_hold_the_end_back() {
    let mut rig = Rig::new();
    shell_with(&mut rig, "yes &", |run| run.stdout(Stream, |_, _, _| ()));
    rig.expect(&[SUCCESS]);
}

#[test]
fn what_the_pipe_held_at_the_exit_is_delivered_however_long_it_is_paused() {
    let mut rig = Rig::new();
    let pid = shell(&mut rig, "sleep 600 & seq 1000");
    rig.act(|me, _| me.runs[0].stdout().unwrap().pause());
    rig.until("the child has exited", |_| !is_alive(pid));
    rig.expect_nothing_for(Duration::from_millis(400));
    rig.act(|me, _| me.runs[0].stdout().unwrap().resume());
    assert_eq!(rig.events(1001), numbers_then(1000, SUCCESS));
}

#[test]
fn closing_a_childs_output_does_not_lose_the_final_event() {
    for close in [ReadWrite::close, ReadWrite::abort] {
        let mut rig = Rig::new();
        shell(&mut rig, "seq 100000 2>/dev/null; exit 0");
        rig.act(move |me, _| close(me.runs[0].stdout().unwrap()));
        rig.expect(&[SUCCESS]);
    }
}

#[test]
fn a_paced_child_waits_for_its_sink() {
    let mut rig = Rig::new();
    let mut peer = rig.connect(|_| ());
    rig.act(|me, cx| {
        let run = Run::shell(cx, "head -c 8388608 /dev/zero")
            .stdout(Stream, |me, _, bytes| {
                assert!(!me.io().is_high());
                me.io().put_raw(bytes);
            })
            .on_exit(|me, _, status| me.note(status));
        me.runs.push(run.paced_by(me.io()).spawn().unwrap());
    });
    rig.until("the sink is high", |rig| rig.act(|me, _| me.io().is_high()));
    rig.expect_nothing();
    assert_eq!(peer.read(&mut rig, 8 * MIB).len(), 8 * MIB);
    rig.expect(&[SUCCESS]);
}

#[test]
fn terminate_reaches_the_whole_group() {
    let mut rig = Rig::new();
    shell(&mut rig, "sleep 600 & echo $!; wait");
    let grandchild = printed_pid(&mut rig);
    rig.act(|me, _| me.runs[0].terminate());
    rig.expect(&[TERMINATED]);
    rig.until("the grandchild is dead", |_| !is_alive(grandchild));
}

#[test]
fn a_stopped_child_is_continued_so_that_it_can_act_on_term() {
    let mut rig = Rig::new();
    let pid = shell(&mut rig, "trap 'echo bye; exit 0' TERM; kill -STOP $$; exit 1");
    rig.until("it has stopped", |_| stat(pid).unwrap()[0] == "T");
    rig.act(|me, _| me.runs[0].terminate());
    rig.expect(&["bye", SUCCESS]);
}

#[test]
fn a_child_that_ignores_term_is_killed() {
    let mut rig = Rig::with_short_grace();
    shell(&mut rig, "trap '' TERM; echo ready; exec sleep 600");
    rig.expect(&["ready"]);
    rig.act(|me, _| me.runs[0].terminate());
    rig.expect(&[KILLED]);
}

#[test]
fn a_signal_reaches_the_child_and_after_the_final_event_nobody() {
    let mut rig = Rig::new();
    let pid = shell(&mut rig, "exec sleep 600");
    rig.act(|me, _| me.runs[0].signal(Signal::Term)).unwrap();
    rig.expect(&[TERMINATED]);
    assert_eq!(stat(pid), None);
    rig.act(|me, _| me.runs[0].kill()).unwrap();
}

#[test]
fn dropping_a_run_flushes_its_input_drains_its_output_and_brings_no_event() {
    let mut rig = Rig::new();
    let path = format!("{}/dropped-run-{}", env!("CARGO_TARGET_TMPDIR"), process::id());
    let line = format!("seq 100000 && wc -c > '{path}'");
    let pid = shell_with(&mut rig, &line, |run| run.feed(vec![0; MIB]));
    rig.act(|me, _| me.runs.clear());
    rig.until("the child is reaped", |_| stat(pid).is_none());
    rig.expect_nothing();
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "1048576\n");
    std::fs::remove_file(path).unwrap();
}

#[test]
fn a_session_that_stops_takes_even_a_stubborn_family_along() {
    let mut rig = Rig::with_short_grace();
    let line = "trap '' TERM; sleep 600 & echo $!; wait";
    let pid = shell_with(&mut rig, line, |run| run.feed(vec![0; MIB]));
    let grandchild = printed_pid(&mut rig);
    rig.act(|_, cx| cx.stop());
    assert!(rig.run_out().is_success());
    assert!(stat(pid).is_none() && !is_alive(grandchild));
}

#[test]
fn a_run_can_be_dropped_by_its_own_handlers() {
    let mut rig = Rig::new();
    let pid = shell_with(&mut rig, "seq 3", |run| {
        run.stdout(Lines::default(), |me, _, line| {
            me.note(line);
            me.runs.clear();
        })
    });
    rig.until("the child is reaped", |_| stat(pid).is_none());
    rig.expect(&["1"]);
    shell_with(&mut rig, "true", |run| run.on_exit(|me, _, _| me.runs.clear()));
    rig.until("it has dropped itself", |rig| rig.act(|me, _| me.runs.is_empty()));
}

#[test]
fn dropping_the_kernel_kills_its_children() {
    let mut rig = Rig::new();
    let pid = shell(&mut rig, "sleep 600 & echo $!; wait");
    let grandchild = printed_pid(&mut rig);
    drop(rig);
    wait_until("both are dead", || !is_alive(pid) && !is_alive(grandchild));
}

#[test]
fn the_children_of_other_code_keep_their_statuses() {
    let (mut rig, mut other) = (Rig::new(), Command::new("false").spawn().unwrap());
    wait_until("the other child has exited", || !is_alive(other.id()));
    (0..20).for_each(|_| _ = shell(&mut rig, "true"));
    rig.expect(&[SUCCESS; 20]);
    assert_eq!(other.wait().unwrap().code(), Some(1));
}

#[test]
fn a_child_from_std_can_be_handed_to_the_kernel() {
    let mut rig = Rig::new();
    rig.act(|_, cx| {
        cx.on_child_exit(Command::new("false").spawn().unwrap(), |me, _, status| me.note(status));
    });
    rig.expect(&["exit status: 1"]);
}
