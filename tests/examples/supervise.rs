//! The Procfile runner, and through it the standard streams.

use crate::common::{Folder, is_alive, wait_until};
use crate::support::example;
use rustix::process::{Pid, Signal, kill_process};
use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};

/// A folder with a Procfile.
struct Project(Folder);

impl Project {
    fn new(procfile: &str) -> Self {
        Self(Folder::new()).with("Procfile", procfile)
    }

    fn with(self, file: &str, text: &str) -> Self {
        fs::write(self.0.0.join(file), text).unwrap();
        self
    }

    fn command(&self, options: &[&str]) -> Command {
        let mut command = example("supervise");
        command.current_dir(&self.0.0).args(options).env_remove("PORT").stdout(Stdio::piped());
        command
    }

    /// The exit code, and the processes' lines, sorted.
    fn run(&self, options: &[&str]) -> (i32, Vec<String>) {
        let output = self.command(options).output().unwrap();
        let mut lines = relayed(&output.stdout[..]);
        lines.sort();
        (output.status.code().unwrap(), lines)
    }

    fn complaint(&self, options: &[&str]) -> String {
        let output = self.command(options).output().unwrap();
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &b""[..]));
        String::from_utf8(output.stderr).unwrap()
    }

    /// Waits until a process has written a number to this file.
    fn number_in(&self, file: &str) -> u32 {
        let read = || fs::read_to_string(self.0.0.join(file)).ok()?.trim().parse().ok();
        wait_until("the file is written", || read().is_some());
        read().unwrap()
    }
}

fn relayed(output: impl Read) -> Vec<String> {
    let lines = BufReader::new(output).lines().map(Result::unwrap);
    lines.filter(|line| !line.starts_with("system ")).collect()
}

fn terminate(child: &Child) {
    kill_process(Pid::from_child(child), Signal::TERM).unwrap();
}

/// Every process says this once, and they exit only when `$N` have.
const SHOW: &str = "echo $PS $PORT $GREETING; touch up.$PS; until [ $(ls up.* | wc -l) = $N ]; do sleep 0.01; done";

#[test]
fn ports_and_names_are_set_as_foreman_sets_them() {
    let project = Project::new(&format!("web: {SHOW}\nunused: false\nlong-worker: {SHOW}\n"))
        .with(".env", "N=3\nPORT=4000");
    let expected = [
        "long-worker.1 | long-worker.1 4200",
        "web.1         | web.1 4000",
        "web.2         | web.2 4001",
    ];
    assert_eq!(
        project.run(&["-m", "all=1,web=2,unused=0"]),
        (0, expected.map(String::from).into())
    );
    let project = project.with(".env", "N=3\nPORT=4000");
    assert_eq!(
        project.run(&["-m", "long-worker=1", "-p", "80"]).1,
        ["long-worker.1 | long-worker.1 280"]
    );
}

#[test]
fn files_are_read_as_people_save_them_and_from_the_procfiles_folder() {
    let project = Project::new("\u{feff}# note\r\n\r\n\tweb:\tprintf '%s|' \"$A\" \"$B\" \"$C\" \"$D\" $PORT; cat here  \r\n")
        .with(".env", "\u{feff}A=two words\r\n\r\n# no\r\nexport B = 'it$s \\n' # why\r\nC=\"\\\"q\\\"\"\r\nD=\r\n")
        .with("here", "found");
    let procfile = project.0.0.join("Procfile");
    let output =
        project.command(&["-f", procfile.to_str().unwrap()]).current_dir("/").output().unwrap();
    assert_eq!(relayed(&output.stdout[..]), [r#"web.1  | two words|it$s \n|"q"||5000|found"#]);
}

#[test]
fn a_bad_line_is_named_by_number_before_anything_starts() {
    let mut project = Project::new("");
    assert!(project.complaint(&[]).contains("nothing to run"));
    for bad in ["no colon", "two words: x", "web: again", "idle:"] {
        project = project.with("Procfile", &format!("web: true\n\n{bad}\n"));
        assert!(project.complaint(&[]).contains("Procfile, line 3: "), "{bad}");
    }
    let project = project.with("Procfile", "web: true");
    assert!(project.complaint(&["-m", "wbe=2"]).contains("no entry called \"wbe\""));
    assert!(project.complaint(&["-f", "Missing"]).contains("cannot read Missing"));
    assert!(project.with(".env", "A=1\nB='open\n").complaint(&[]).contains(".env, line 2: "));
}

#[test]
fn the_first_exit_stops_the_rest_and_becomes_the_status() {
    let other =
        "other: trap 'echo bye; exit 9' TERM; echo 1 >up; while :; do sleep 0.01 & wait; done";
    for (ending, status) in [("exit 3", 3), ("exit 0", 0), ("kill -USR1 $$", 138)] {
        let project = Project::new(&format!(
            "first: until [ -e up ]; do sleep 0.01; done; {ending}\n{other}"
        ));
        assert_eq!(project.run(&[]), (status, vec!["other.1 | bye".into()]));
    }
}

#[test]
fn nothing_of_a_group_is_left_and_its_slow_last_words_arrive() {
    let project = Project::new("slow: sh slow.sh & wait\ndeaf: sh deaf.sh & wait")
        .with("slow.sh", "trap 'sleep 0.7; echo bye; exit' TERM; echo $$ >slow; while :; do sleep 0.01 & wait; done")
        .with("deaf.sh", "trap '' TERM; echo $$ >deaf; while :; do sleep 0.1; done");
    let mut child = project.command(&[]).stderr(Stdio::null()).spawn().unwrap();
    let pids = ["slow", "deaf"].map(|file| project.number_in(file));
    terminate(&child);
    assert_eq!(relayed(child.stdout.take().unwrap()), ["slow.1 | bye"]);
    assert_eq!(child.wait().unwrap().code(), Some(0));
    assert!(!pids.into_iter().any(is_alive));
}

#[test]
fn any_bytes_and_any_length_arrive() {
    let project = Project::new(r"raw: printf '\377\000\r\n' >&2; head -c 3000000 /dev/zero");
    let output = project.command(&[]).output().unwrap().stdout;
    let mut lines =
        output.split(|&byte| byte == b'\n').filter_map(|line| line.strip_prefix(b"raw.1  | "));
    assert_eq!(lines.next().unwrap(), b"\xff\0\r");
    assert_eq!(lines.map(<[u8]>::len).sum::<usize>(), 3_000_000);
}

#[test]
fn a_stdout_that_stalls_past_the_grace_period_loses_nothing() {
    let project =
        Project::new("loud: trap 'seq 20000; exit' TERM; echo $$ >loud; yes filler & wait");
    let mut child = project.command(&[]).spawn().unwrap();
    let (loud, stdout) = (project.number_in("loud"), child.stdout.take().unwrap());
    wait_until("stdout is full", || rustix::io::ioctl_fionread(&stdout).unwrap() > 32 << 10);
    terminate(&child);
    wait_until("the process has said its last words", || !is_alive(loud));
    // The stall is the point: it outlasts every deadline of the shutdown.
    std::thread::sleep(lenore::Limits::default().grace + std::time::Duration::from_secs(3));
    let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    assert!(peak.trim_end_matches("kB").trim().parse::<u32>().unwrap() < 16 << 10, "{peak}");
    assert_eq!(relayed(stdout).last().unwrap(), "loud.1 | 20000");
    assert_eq!(child.wait().unwrap().code(), Some(0));
}

#[test]
fn a_closed_stdout_ends_everything() {
    let project = Project::new("loud: echo $$ >loud; yes");
    let mut child = project.command(&[]).spawn().unwrap();
    let loud = project.number_in("loud");
    drop(child.stdout.take());
    assert_eq!(child.wait().unwrap().code(), Some(0));
    assert!(!is_alive(loud));
}

#[test]
fn restart_brings_back_only_the_one_that_exited() {
    let project = Project::new(
        "flaky: echo up; echo >>runs; [ $(wc -l <runs) = 3 ] && echo 3 >done && sleep 60\nsteady: echo up; sleep 60",
    );
    let mut child = project.command(&["--restart"]).spawn().unwrap();
    project.number_in("done");
    terminate(&child);
    let mut lines = relayed(child.stdout.take().unwrap());
    lines.sort();
    assert_eq!(lines, ["flaky.1  | up", "flaky.1  | up", "flaky.1  | up", "steady.1 | up"]);
    assert_eq!(child.wait().unwrap().code(), Some(0));
}

#[test]
fn an_exit_counts_at_once_even_if_its_output_is_held_back() {
    let first = "first: until [ -e go ]; do sleep 0.01; done; echo last words; exit 3";
    let project = Project::new(&format!("{first}\nloud: echo $$ >loud; yes"));
    let mut child = project.command(&[]).spawn().unwrap();
    let (loud, stdout) = (project.number_in("loud"), child.stdout.take().unwrap());
    wait_until("stdout is full", || rustix::io::ioctl_fionread(&stdout).unwrap() > 32 << 10);
    let _project = project.with("go", "");
    wait_until("the other process is stopped", || !is_alive(loud));
    assert!(relayed(stdout).contains(&"first.1 | last words".into()));
    assert_eq!(child.wait().unwrap().code(), Some(3));
}

#[test]
fn output_that_cannot_be_written_is_a_failure() {
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    let output = Project::new("web: sleep 60").command(&[]).stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr).unwrap().contains("No space left"));
}
