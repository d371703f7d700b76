//! The work queue.

use crate::common::Folder;
use crate::support::example;
use std::io::Write;
use std::process::Stdio;

/// The exit code, and the lines that the jobs printed, sorted.
fn run(jobs: &str) -> (Option<i32>, Vec<String>) {
    let (folder, mut command) = (Folder::new(), example("workqueue"));
    command
        .current_dir(&folder.0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(jobs.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let mut lines: Vec<_> =
        String::from_utf8(output.stdout).unwrap().lines().map(String::from).collect();
    lines.sort();
    (output.status.code(), lines)
}

#[test]
fn a_job_whose_worker_is_killed_runs_again_and_each_finishes_once() {
    let jobs: String = (1..=4)
        .map(|n| format!("[ -e {n} ] || {{ touch {n}; kill -9 $$; }}; echo {n}\r\n\r\n"))
        .collect();
    assert_eq!(
        run(&format!("\u{feff}{jobs}")),
        (Some(0), ["1", "2", "3", "4"].map(String::from).into())
    );
}

#[test]
fn a_job_that_fails_is_not_repeated_and_shows_in_the_status() {
    assert_eq!(
        run("echo once; exit 3\necho other"),
        (Some(1), vec!["once".into(), "other".into()])
    );
    assert_eq!(run(""), (Some(0), vec![]));
}

#[test]
fn jobs_that_can_never_finish_cost_only_themselves() {
    let jobs = "kill -9 $$\nkill -9 $$\nnul \0\nnul \0\necho last";
    assert_eq!(run(jobs), (Some(1), vec!["last".into()]));
}
