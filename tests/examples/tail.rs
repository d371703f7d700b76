//! The `tail` example, on real files.

use crate::common::{Folder, stat, wait_until};
use crate::support::{MIB, example};
use rustix::process::{Pid, Signal, kill_process};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};

/// A running tail, ours or the system's.
struct Tail {
    child: Child,
    output: PathBuf,
}

impl Tail {
    /// Starts it in `folder`, with its output in the file `name`.
    fn start(command: &mut Command, folder: &Folder, name: &str) -> Self {
        let output = folder.0.join(name);
        command.current_dir(&folder.0).stdout(File::create(&output).unwrap());
        Self { child: command.stderr(Stdio::piped()).spawn().unwrap(), output }
    }

    fn ours(folder: &Folder, arguments: &[&str]) -> Self {
        Self::start(example("tail").args(arguments), folder, "output")
    }

    /// Ours on `log`, with its output in a pipe.
    fn piped(folder: &Folder) -> Self {
        let mut command = example("tail");
        command.args(["-n", "+1", "log"]).current_dir(&folder.0);
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { child, output: PathBuf::new() }
    }

    fn shown(&self) -> String {
        fs::read_to_string(&self.output).unwrap()
    }

    #[track_caller]
    fn expect(&self, text: &str) {
        wait_until("enough is shown", || self.shown().len() >= text.len());
        assert_eq!(self.shown(), text);
    }

    /// Its status and its stderr.
    fn wait(&mut self) -> (ExitStatus, String) {
        wait_until("tail exits", || self.child.try_wait().unwrap().is_some());
        let stderr = std::io::read_to_string(self.child.stderr.take().unwrap()).unwrap();
        (self.child.wait().unwrap(), stderr)
    }
}

impl Drop for Tail {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

fn numbers(range: std::ops::Range<u32>) -> String {
    range.map(|number| format!("{number}\n")).collect()
}

#[test]
fn it_starts_at_the_line_that_n_names() {
    let cases: [(&[&str], _); 6] = [
        (&[], 11),
        (&["-n", "3"], 18),
        (&["-n", "-3"], 18),
        (&["-n+1"], 1),
        (&["-n", "+0"], 1),
        (&["-n", "+7"], 7),
    ];
    for (options, first) in cases {
        let folder = Folder::new();
        folder.append("log", numbers(1..21));
        Tail::ours(&folder, &[options, &["log"]].concat()).expect(&numbers(first..21));
    }
}

#[test]
fn a_header_comes_for_each_file_at_the_start_and_then_at_each_change() {
    let (folder, backlog) = (Folder::new(), numbers(0..50_000));
    folder.append("a", &backlog);
    folder.append("empty", "");
    folder.append("b", "no end");
    let tail = Tail::ours(&folder, &["-n", "+1", "a", "later", "empty", "b"]);
    let mut shown = format!("==> a <==\n{backlog}\n==> empty <==\n\n==> b <==\nno end");
    tail.expect(&shown);
    for (name, header) in [("b", ""), ("later", "\n==> later <==\n"), ("a", "\n==> a <==\n")] {
        folder.append(name, "more\n");
        shown += &format!("{header}more\n");
        tail.expect(&shown);
    }
}

#[test]
fn it_follows_the_name_and_says_so_on_stderr() {
    let folder = Folder::new();
    folder.append("log", "old\n");
    let mut tail = Tail::ours(&folder, &["log"]);
    tail.expect("old\n");
    folder.rename("log", "log.1");
    folder.append("log.1", "late\n");
    folder.append("log", "new\n");
    tail.expect("old\nlate\nnew\n");
    kill_process(Pid::from_child(&tail.child), Signal::TERM).unwrap();
    assert_eq!(tail.wait().1, "tail: log: the file was replaced\n");
}

#[test]
fn bursts_in_two_files_are_not_mixed_inside_a_line() {
    let folder = Folder::new();
    folder.append("a", "");
    folder.append("b", "ready\n");
    let tail = Tail::ours(&folder, &["-q", "a", "b"]);
    tail.expect("ready\n");
    let pid = Pid::from_child(&tail.child);
    kill_process(pid, Signal::STOP).unwrap();
    wait_until("it has stopped", || stat(tail.child.id()).unwrap()[0] == "T");
    for name in ["a", "b"] {
        folder.append(name, format!("{}\n", name.repeat(98)).repeat(10_000));
    }
    kill_process(pid, Signal::CONT).unwrap();
    wait_until("all is shown", || tail.shown().len() == 6 + 2 * 99 * 10_000);
    assert!(tail.shown().lines().skip(1).all(|line| line == line[..1].repeat(98)));
}

#[test]
fn any_bytes_pass_in_bounded_memory_however_slow_the_reader_and_term_ends_it_well() {
    let (folder, block) = (Folder::new(), Vec::from_iter((0..MIB).map(|at| (at % 251) as u8)));
    (0..80).for_each(|_| folder.append("log", &block));
    let mut tail = Tail::piped(&folder);
    let (mut stdout, mut received) = (tail.child.stdout.take().unwrap(), vec![0; MIB]);
    for _ in 0..80 {
        stdout.read_exact(&mut received).unwrap();
        assert!(received == block);
        wait_until("it waits for us", || stat(tail.child.id()).unwrap()[0] == "S");
    }
    let status = fs::read_to_string(format!("/proc/{}/status", tail.child.id())).unwrap();
    let peak = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap();
    assert!(peak.parse::<usize>().unwrap() << 10 < 16 * MIB, "{peak} kB");
    kill_process(Pid::from_child(&tail.child), Signal::TERM).unwrap();
    assert_eq!(tail.wait(), (ExitStatus::default(), String::new()));
}

#[test]
fn it_ends_quietly_when_its_reader_has_gone() {
    for backlog in ["one\n".into(), numbers(0..500_000)] {
        let folder = Folder::new();
        folder.append("log", backlog);
        let mut tail = Tail::piped(&folder);
        tail.child.stdout.take().unwrap().read_exact(&mut [0; 4]).unwrap();
        assert_eq!(tail.wait(), (ExitStatus::default(), String::new()));
    }
}

#[test]
fn a_directory_is_named_and_alone_is_a_failure() {
    let folder = Folder::new();
    let (status, stderr) = Tail::ours(&folder, &["."]).wait();
    assert!(status.code() == Some(1) && stderr.contains("cannot follow .: Is a dir"), "{stderr}");
    folder.append("log", "line\n");
    Tail::ours(&folder, &[".", "log"]).expect("==> log <==\nline\n");
}

#[test]
#[ignore = "needs logrotate"]
fn under_logrotate_it_shows_what_gnu_tail_shows() {
    for mode in ["create", "copytruncate"] {
        let (folder, names) = (Folder::new(), ["a.log", "b.log"]);
        let rules = format!("{}/*.log {{\n rotate 2\n {mode}\n}}\n", folder.0.display());
        let mut options = File::options();
        std::os::unix::fs::OpenOptionsExt::mode(options.create(true).write(true), 0o600);
        options.open(folder.0.join("rules")).unwrap().write_all(rules.as_bytes()).unwrap();
        names.iter().for_each(|name| folder.append(name, numbers(0..30)));
        let gnu = Tail::start(Command::new("tail").arg("-F").args(names), &folder, "gnu");
        let ours = Tail::ours(&folder, &names);
        let expect_the_same = |last: &str| {
            wait_until("GNU tail has caught up", || gnu.shown().ends_with(last));
            ours.expect(&gnu.shown());
        };
        expect_the_same(&format!("b.log <==\n{}", numbers(20..30)));
        for round in 1..=4 {
            for name in names {
                // GNU tail notices a truncation only by the size, so each file is shorter.
                let lines = format!("{name} {round}\n").repeat(9 - round);
                folder.append(name, &lines);
                expect_the_same(&lines);
            }
            let mut logrotate = Command::new("logrotate");
            logrotate.args(["--force", "--state", "state", "rules"]).current_dir(&folder.0);
            assert!(logrotate.status().unwrap().success());
            assert_eq!(fs::read(folder.0.join("a.log")).unwrap(), b"");
        }
    }
}
