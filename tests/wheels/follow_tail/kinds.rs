//! Handles, FIFOs and directories.

use super::*;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::process::Command;

#[test]
fn a_handle_stays_with_its_file_and_hears_of_truncation() {
    let folder = Folder::with_log("old\n");
    let mut rig =
        Rig::following(FollowTail::handle(File::open(folder.log()).unwrap()).interval(NEVER));
    folder.rename("log", "log.1");
    folder.append("log", "other\n");
    folder.append("log.1", "more\n");
    rig.expect(&["more"]);
    fs::write(folder.0.join("log.1"), "x\n").unwrap();
    rig.expect(&[TRUNCATED, "x"]);
}

#[test]
fn a_fifo_is_read_from_one_writer_after_another() {
    let folder = Folder::new();
    assert!(Command::new("mkfifo").arg(folder.log()).status().unwrap().success());
    let mut rig = Rig::following(folder.tail(TailStart::End));
    for line in ["one", "two"] {
        rig.expect_nothing();
        folder.append("log", format!("{line}\n"));
        rig.expect(&[line]);
    }
    assert_eq!(rig.act(|me, _| me.tails[0].position()), None);
}

#[test]
fn a_blocking_pipe_or_socket_does_not_block_the_kernel() {
    let ((reader, pipe), (ours, socket)) = (io::pipe().unwrap(), UnixStream::pair().unwrap());
    let cases: [(_, Box<dyn Write>); 2] = [
        (FollowTail::handle(reader), Box::new(pipe)),
        (FollowTail::handle(ours), Box::new(socket)),
    ];
    for (tail, mut writer) in cases {
        let mut rig = Rig::following(tail.interval(NEVER));
        rig.expect_nothing();
        writer.write_all(b"line\n").unwrap();
        rig.expect(&["line"]);
    }
}

#[test]
fn a_directory_is_refused_by_name() {
    let folder = Folder::new();
    fs::create_dir(folder.log()).unwrap();
    let tail = folder.tail(TailStart::End);
    let error =
        Rig::new().act(|_, cx| tail.open(cx, Lines::default, Probe::note_line).unwrap_err());
    assert_eq!(error.kind(), ErrorKind::IsADirectory);
    assert!(error.to_string().contains(folder.log().to_str().unwrap()), "{error}");
}

#[test]
fn a_directory_that_takes_the_name_is_reported_once_and_waited_out() {
    let folder = Folder::new();
    let mut rig = Rig::following(folder.tail(TailStart::End).interval(Duration::from_millis(1)));
    fs::create_dir(folder.log()).unwrap();
    rig.expect(&["error: cannot open: Is a directory (os error 21)"]);
    rig.expect_nothing();
    fs::remove_dir(folder.log()).unwrap();
    folder.append("log", "line\n");
    rig.expect(&[APPEARED, "line"]);
}
