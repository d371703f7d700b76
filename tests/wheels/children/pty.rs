//! A child on a terminal.

use super::{SUCCESS, command, numbers_then, shell, shell_with};
use crate::common::is_alive;
use crate::support::{KIB, Rig};
use lenore::prelude::*;
use lenore::{Pty, Redirect};
use std::io::ErrorKind;
use std::time::Duration;

#[test]
fn stderr_is_the_terminal_too_unless_it_is_taken() {
    let mut rig = Rig::new();
    let line = "for fd in 0 1 2; do [ -t $fd ] && echo $fd; done; echo tty > /dev/tty; echo e >&2";
    shell_with(&mut rig, line, |run| run.pty(Pty::raw()));
    rig.expect(&["0", "1", "2", "tty", "e", SUCCESS]);
    shell_with(&mut rig, line, |run| {
        run.pty(Pty::raw()).stderr(Lines::default(), |me, _, line| me.note(format!("2: {line}")))
    });
    let mut events = rig.events(5);
    events[..4].sort();
    assert_eq!(events, ["0", "1", "2: e", "tty", SUCCESS]);
}

#[test]
fn a_raw_terminal_passes_every_byte() {
    let mut rig = Rig::new();
    let bytes: Vec<u8> = (0..=255).cycle().take(256 * KIB).collect();
    let expected = bytes.escape_ascii().to_string() + SUCCESS;
    shell_with(&mut rig, "head -c 262144", |run| {
        run.pty(Pty::raw()).feed(bytes).stdout(Stream, |me, _, bytes| me.note(bytes.escape_ascii()))
    });
    rig.until("it has ended", |rig| rig.act(|me, _| !me.runs[0].is_running()));
    assert!(rig.log().concat() == expected);
}

#[test]
fn a_cooked_terminal_echoes_and_interrupts() {
    let mut rig = Rig::new();
    command(&mut rig, &["cat"], |run| run.pty(Pty::cooked())).unwrap();
    rig.act(|me, _| me.runs[0].stdin().unwrap().put("raven"));
    rig.expect(&["raven", "raven"]);
    rig.act(|me, _| me.runs[0].stdin().unwrap().put_raw("\x03"));
    rig.until("INT ends it", |rig| rig.log().contains(&"signal: 2 (SIGINT)".into()));
}

#[test]
fn the_end_of_input_reaches_a_child_on_a_cooked_terminal() {
    for input in [String::new(), "a\n".into(), "a\nb".into(), "raven\n".repeat(50_000)] {
        let (mut rig, len) = (Rig::new(), input.len().to_string());
        shell_with(&mut rig, "wc -c >&2", |run| {
            let run = run.pty(Pty::cooked()).feed(input).stdout(Stream, |_, _, _| ());
            run.stderr(Lines::default(), |me, _, line| me.note(line))
        });
        rig.expect(&[&len, SUCCESS]);
    }
}

#[test]
fn a_terminal_has_a_size_and_the_child_hears_when_it_changes() {
    let mut rig = Rig::new();
    let line = "trap 'stty size; exit 0' WINCH; stty size; while :; do sleep 0.01; done";
    shell_with(&mut rig, line, |run| run.pty(Pty::cooked().size(100, 30)));
    rig.expect(&["30 100"]);
    rig.act(|me, _| me.runs[0].resize(132, 43)).unwrap();
    rig.expect(&["43 132", SUCCESS]);
    rig.act(|me, _| me.runs[0].resize(1, 1)).unwrap();
    shell(&mut rig, "true");
    let error = rig.act(|me, _| me.runs[1].resize(1, 1)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
}

#[test]
fn all_that_a_terminal_held_at_the_exit_is_delivered_however_long_it_is_paused() {
    let mut rig = Rig::new();
    let pid = shell_with(&mut rig, "trap '' HUP; sleep 600 & seq 1500", |run| run.pty(Pty::raw()));
    rig.act(|me, _| me.runs[0].stdout().unwrap().pause());
    rig.until("the child has exited", |_| !is_alive(pid));
    rig.expect_nothing_for(Duration::from_millis(400));
    rig.act(|me, _| me.runs[0].stdout().unwrap().resume());
    assert_eq!(rig.events(1501), numbers_then(1500, SUCCESS));
}

#[test]
fn a_child_that_closes_its_terminal_is_not_hung_up_on() {
    let mut rig = Rig::new();
    let (reader, writer) = std::io::pipe().unwrap();
    shell_with(&mut rig, "exec >&- 2>&-; read go; exit 3", |run| {
        run.pty(Pty::raw()).stdin_from(reader)
    });
    rig.act(|me, _| me.runs[0].stdout().unwrap().on_error(|me, _, error| me.note(error)));
    rig.until("the output has ended", |rig| {
        rig.act(|me, _| !me.runs[0].stdout().unwrap().is_open())
    });
    rig.expect_nothing();
    drop(writer);
    rig.expect(&["exit status: 3"]);
}

#[test]
fn a_terminal_needs_a_reader_and_a_group_of_its_own() {
    let mut rig = Rig::new();
    let unread = command(&mut rig, &["true"], |run| run.pty(Pty::raw()).stdout_to(Redirect::Null));
    assert!(unread.unwrap_err().to_string().contains("`stdout` handler"));
    let shared = command(&mut rig, &["true"], |run| run.pty(Pty::raw()).stay_in_our_group());
    assert!(shared.unwrap_err().to_string().contains("our process group"));
}
