//! The standard streams, on every kind of descriptor. The test starts itself as a program that
//! copies its stdin to its stderr in capitals: libtest keeps stdout for itself.
#![cfg(target_os = "linux")]

use lenore_filters::Lines;
use lenore_kernel::{Kernel, Session};
use lenore_wheels::ReadWrite;
use rustix::fs::{OFlags, fcntl_getfl};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};

const ROLE: &str = "LENORE_TEST_ROLE";

struct Upper {
    _input: ReadWrite<Self>,
    output: ReadWrite<Self>,
}

impl Session for Upper {}

/// In the test's own process this starts the program; in that one it is the program.
fn start(role: &str, streams: impl FnOnce() -> (Stdio, Stdio)) -> Child {
    if let Ok(role) = std::env::var(ROLE) {
        let mut kernel = Kernel::new().unwrap();
        let started = kernel.spawn(|cx| {
            let (input, output) = (ReadWrite::stdin(cx)?, ReadWrite::stderr(cx)?);
            input.input(Lines::default(), |me: &mut Upper, _, line| {
                me.output.put(line.to_uppercase())
            });
            input.paced_by(&output);
            if role == "drop" {
                output.put(many_lines().trim_end());
            }
            Ok(Upper { _input: input, output })
        });
        assert!(started.is_ok() && (role == "drop" || kernel.run().is_success()));
        drop(kernel);
        std::process::exit(0);
    }
    let (stdin, stderr) = streams();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]).env(ROLE, role);
    command.stdin(stdin).stdout(Stdio::null()).stderr(stderr).spawn().unwrap()
}

fn many_lines() -> String {
    "quoth the raven\n".repeat(100_000)
}

#[test]
fn pipes_carry_everything_and_stay_blocking_for_those_who_share_them() {
    let ((their_in, mut input), (mut output, their_out)) =
        (io::pipe().unwrap(), io::pipe().unwrap());
    let mut child = start("run", || {
        (their_in.try_clone().unwrap().into(), their_out.try_clone().unwrap().into())
    });
    input.write_all(b"hello\n").and(output.read_exact(&mut [0; 6])).unwrap();
    for shared in [OwnedFd::from(their_in), their_out.into()] {
        assert!(!fcntl_getfl(shared).unwrap().contains(OFlags::NONBLOCK));
    }
    let writer = std::thread::spawn(move || input.write_all(many_lines().as_bytes()));
    assert!(io::read_to_string(output).unwrap() == many_lines().to_uppercase());
    assert!(writer.join().unwrap().is_ok() && child.wait().unwrap().success());
}

#[test]
fn files_are_used_from_where_their_offsets_stand() {
    let path = |name| std::env::temp_dir().join(format!("lenore-{name}-{}", std::process::id()));
    let mut child = start("run", || {
        fs::write(path("in"), format!("skipped\n{}", many_lines())).unwrap();
        let (mut input, mut output) =
            (File::open(path("in")).unwrap(), File::create(path("out")).unwrap());
        input.read_exact(&mut [0; 8]).and(output.write_all(b"kept\n")).unwrap();
        (input.into(), output.into())
    });
    assert!(child.wait().unwrap().success());
    assert!(
        fs::read_to_string(path("out")).unwrap()
            == format!("kept\n{}", many_lines().to_uppercase())
    );
    fs::remove_file(path("in")).and(fs::remove_file(path("out"))).unwrap();
}

#[test]
fn a_socket_is_not_shut_down_for_those_who_share_it() {
    let (mut ours, mut theirs) = UnixStream::pair().unwrap();
    let shared = || OwnedFd::from(theirs.try_clone().unwrap()).into();
    let mut child = start("run", || (shared(), shared()));
    ours.write_all(b"unfinished").and(ours.shutdown(Shutdown::Write)).unwrap();
    assert!(child.wait().unwrap().success());
    theirs.write_all(b"more").unwrap();
    drop(theirs);
    assert_eq!(io::read_to_string(ours).unwrap(), "UNFINISHED\nmore");
}

#[test]
fn dev_null_is_an_empty_input() {
    assert!(start("run", || (Stdio::null(), Stdio::null())).wait().unwrap().success());
}

#[test]
fn a_kernel_that_is_dropped_still_writes_its_standard_output() {
    let output = start("drop", || (Stdio::null(), Stdio::piped())).wait_with_output().unwrap();
    assert!(output.stderr == many_lines().as_bytes());
}
