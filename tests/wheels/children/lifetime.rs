//! Timeouts, process groups and orphans.

use super::{KILLED, SUCCESS, TERMINATED, is_alone, printed_pid, shell, shell_with};
use crate::common::{TIMEOUT, is_alive, stat, wait_until};
use crate::support::Rig;
use lenore::prelude::*;
use rustix::process::{self, Pid};
use std::time::Duration;

fn kill(pid: u32) {
    process::kill_process(Pid::from_raw(pid as i32).unwrap(), process::Signal::KILL).unwrap();
}

#[test]
fn a_timeout_sends_term_and_then_kill_and_can_be_told_from_an_exit() {
    let cases = [("-", TERMINATED), ("'exit 0'", SUCCESS), ("''", KILLED)];
    for (trap, status) in cases {
        let mut rig = Rig::with_short_grace();
        let line = format!("trap {trap} TERM; printf last; kill -STOP $$; exec sleep 600");
        let pid = shell_with(&mut rig, &line, |run| run.timeout(Duration::from_millis(20)));
        // The kernel does not turn meanwhile, so the trap is set in time.
        wait_until("it is ready", || stat(pid).unwrap()[0] == "T");
        rig.expect(&["last", status]);
        assert!(rig.act(|me, _| me.runs[0].has_timed_out()));
    }
}

#[test]
fn a_child_that_exits_in_time_has_not_timed_out_however_late_it_is_read() {
    let mut rig = Rig::new();
    let pid = shell_with(&mut rig, "echo a", |run| run.timeout(Duration::from_millis(10)));
    rig.act(|me, _| me.runs[0].stdout().unwrap().pause());
    wait_until("it has exited", || !is_alive(pid));
    rig.expect_nothing();
    rig.act(|me, _| me.runs[0].stdout().unwrap().resume());
    rig.expect(&["a", SUCCESS]);
    shell_with(&mut rig, "true", |run| run.timeout(Duration::MAX));
    rig.expect(&[SUCCESS]);
    assert!(rig.act(|me, _| !me.runs.iter().any(Run::has_timed_out)));
}

#[test]
fn a_signal_goes_to_the_child_alone_or_to_its_group() {
    let mut rig = Rig::new();
    let line = "sleep 600 & trap 'echo usr1' USR1; echo $!; wait; wait $!; echo $?";
    shell(&mut rig, line);
    let grandchild = printed_pid(&mut rig);
    rig.act(|me, _| me.runs[0].signal(Signal::Usr1)).unwrap();
    rig.expect(&["usr1"]);
    rig.act(|me, _| me.runs[0].suspend()).unwrap();
    rig.until("the grandchild has stopped", |_| stat(grandchild).unwrap()[0] == "T");
    rig.act(|me, _| me.runs[0].signal_group(Signal::Cont)).unwrap();
    rig.until("the grandchild goes on", |_| stat(grandchild).unwrap()[0] == "S");
}

#[test]
fn a_real_time_signal_can_be_sent() {
    let (mut rig, number) = (Rig::new(), libc::SIGRTMIN());
    shell(&mut rig, "exec sleep 600");
    rig.act(move |me, _| me.runs[0].signal(Signal::from_number(number).unwrap())).unwrap();
    rig.expect(&[&format!("signal: {number}")]);
}

#[test]
fn a_child_can_stay_in_our_group_which_is_then_never_signalled() {
    let mut rig = Rig::new();
    let pid = shell_with(&mut rig, "exec sleep 600", |run| run.stay_in_our_group());
    assert_eq!(stat(pid).unwrap()[2], process::getpgrp().as_raw_pid().to_string());
    rig.act(|me, _| me.runs[0].kill()).unwrap();
    rig.expect(&[KILLED]);
}

#[test]
fn the_rest_of_a_group_can_be_left_to_run_on() {
    let mut rig = Rig::new();
    let line = "sleep 600 > /dev/null & echo $!";
    shell_with(&mut rig, line, |run| run.let_group_run_on().timeout(TIMEOUT));
    let grandchild = rig.events(2)[0].parse().unwrap();
    rig.act(|_, cx| cx.stop());
    assert!(rig.run_out().is_success());
    assert!(is_alive(grandchild));
    kill(grandchild);
}

/// Leaves a process whose parent has gone.
fn orphan(rig: &mut Rig) -> u32 {
    shell_with(rig, "sleep 600 > /dev/null & echo $!", |run| run.let_group_run_on());
    rig.events(2)[0].parse().unwrap()
}

#[test]
fn orphans_are_reaped_on_request_and_our_own_children_keep_their_statuses() {
    if is_alone() {
        process::set_child_subreaper(Some(process::getpid())).unwrap();
        let mut rig = Rig::new();
        let early = orphan(&mut rig);
        kill(early);
        rig.until("it is a zombie", |_| !is_alive(early));
        rig.expect_nothing();
        assert!(stat(early).is_some());
        rig.act(|_, cx| cx.reap_orphans());
        rig.until("it is reaped", |_| stat(early).is_none());

        // The zombie of another kernel's child stands first in the OS's list.
        let mut other = Rig::new();
        let ours = shell(&mut other, "exit 7");
        rig.until("it has exited", |_| !is_alive(ours));
        let hidden = orphan(&mut rig);
        kill(hidden);
        rig.until("it is reaped", |_| stat(hidden).is_none());
        other.expect(&["exit status: 7"]);

        (0..50).for_each(|_| _ = shell(&mut rig, "true & exit 3"));
        rig.expect(&["exit status: 3"; 50]);
        rig.act(|_, cx| cx.stop());
        assert!(rig.run_out().is_success());
    }
}
