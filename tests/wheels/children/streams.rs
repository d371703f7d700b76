//! Where a child's streams lead, and the wheels on them.

use super::{SUCCESS, command, scratch, shell_with};
use crate::support::{MIB, Rig};
use lenore::prelude::*;
use lenore::{Prompts, Redirect, Said};
use std::fs::{self, File};
use std::io::{ErrorKind, Read};

#[test]
fn streams_lead_to_paths_which_are_emptied_or_added_to() {
    let (mut rig, folder) = (Rig::new(), scratch("paths"));
    let [input, out, err] = ["in", "out", "err"].map(|name| folder.join(name));
    [&input, &out, &err].iter().for_each(|path| fs::write(path, "old text\n").unwrap());
    let (from, to, log) = (input, out.clone(), Redirect::append(&err));
    shell_with(&mut rig, "head -c 3; echo e >&2", |run| {
        run.stdin_from(from).stdout_to(to).stderr_to(log)
    });
    rig.expect(&[SUCCESS]);
    assert_eq!([out, err].map(|path| fs::read_to_string(path).unwrap()), ["old", "old text\ne\n"]);
    fs::remove_dir_all(folder).unwrap();
}

#[test]
fn both_outputs_can_go_to_one_file_without_overwriting_each_other() {
    let (mut rig, folder) = (Rig::new(), scratch("both"));
    let line = "echo a; echo b >&2; echo c";
    let (first, second) = (folder.join("twice"), folder.join("./twice"));
    shell_with(&mut rig, line, |run| run.stdout_to(first).stderr_to(second));
    let file = File::create(folder.join("merged")).unwrap();
    shell_with(&mut rig, line, |run| run.stdout_to(file).merge_stderr());
    rig.expect(&[SUCCESS; 2]);
    for name in ["twice", "merged"] {
        assert_eq!(fs::read_to_string(folder.join(name)).unwrap(), "a\nb\nc\n");
    }
    fs::remove_dir_all(folder).unwrap();
}

#[test]
fn handles_join_children_into_a_pipeline_and_we_keep_no_copy() {
    let mut rig = Rig::new();
    let ((middle, head), (mut result, tail)) = (std::io::pipe().unwrap(), std::io::pipe().unwrap());
    shell_with(&mut rig, "seq 50000", |run| run.stdout_to(head));
    shell_with(&mut rig, "wc -l", |run| run.stdin_from(middle).stdout_to(tail));
    rig.expect(&[SUCCESS; 2]);
    let mut text = String::new();
    result.read_to_string(&mut text).unwrap();
    assert_eq!(text, "50000\n");
}

#[test]
fn a_stream_can_be_null_or_our_own() {
    let mut rig = Rig::new();
    let ours = fs::read_link("/proc/self/fd/0").unwrap().display().to_string();
    shell_with(&mut rig, "readlink /proc/$$/fd/0 /proc/$$/fd/2; echo e >&2", |run| {
        run.feed("replaced").stdin_from(Redirect::Inherit).stderr_to(Redirect::Null)
    });
    rig.expect(&[&ours, "/dev/null", SUCCESS]);
}

#[test]
fn a_path_that_cannot_be_opened_is_named_and_a_fifo_stalls_nothing() {
    let (mut rig, folder) = (Rig::new(), scratch("fifo"));
    let error = command(&mut rig, &["cat"], |run| run.stdin_from("/no/such")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert!(error.to_string().contains(r#"file "/no/such""#), "{error}");
    let fifo = folder.join("fifo");
    command(&mut rig, &["mkfifo", fifo.to_str().unwrap()], |run| run).unwrap();
    rig.expect(&[SUCCESS]);
    assert!(command(&mut rig, &["true"], |run| run.stdout_to(fifo)).is_err());
    fs::remove_dir_all(folder).unwrap();
}

#[test]
fn stdin_has_marks_and_their_events() {
    let mut rig = Rig::new();
    command(&mut rig, &["wc", "-c"], |run| run.stdin(Stream)).unwrap();
    rig.act(|me, _| {
        let stdin = me.runs[0].stdin().unwrap();
        stdin.on_high(|me, _| me.note("high"));
        stdin.on_low(|me, _| me.note("low"));
        stdin.on_flushed(|me, _| me.note("flushed"));
        stdin.put(vec![0; MIB]);
    });
    rig.expect(&["high", "low", "flushed"]);
    rig.act(|me, _| me.runs[0].stdin().unwrap().shutdown_output());
    rig.expect(&["1048576", SUCCESS]);
}

#[test]
fn writing_to_a_child_that_has_closed_its_stdin_is_an_error_event() {
    let mut rig = Rig::new();
    shell_with(&mut rig, "exec <&-; echo ready; exec sleep 600", |run| run.stdin(Stream));
    rig.expect(&["ready"]);
    rig.act(|me, _| {
        let stdin = me.runs[0].stdin().unwrap();
        stdin.on_error(|me, _, error| me.note(error));
        // Another test's child may hold the pipe for a moment while it starts.
        stdin.put(vec![0; MIB]);
    });
    rig.expect(&["cannot write: Broken pipe (os error 32)"]);
}

#[test]
fn a_switch_of_filter_holds_for_unread_bytes_and_for_later_ones() {
    let mut rig = Rig::new();
    shell_with(&mut rig, "printf 'head\\na,b'; cat", |run| {
        run.stdin(Lines::default()).stdout(Lines::default(), |me, _, line| {
            me.note(line);
            let (stdin, stdout) = (me.runs[0].stdin().unwrap(), me.runs[0].stdout().unwrap());
            stdout.input(Lines::default().ending(","), |me, _, field| me.note(field));
            stdin.output(Lines::default().ending(","));
            ["c", "d"].into_iter().for_each(|field| stdin.put(field));
            stdin.shutdown_output();
        })
    });
    rig.expect(&["head", "a", "bc", "d", SUCCESS]);
}

#[test]
fn a_prompt_comes_between_whole_lines() {
    let mut rig = Rig::new();
    let line = "printf 'why? \\nname? '; read name; printf 'hello '; sleep 0.05; echo $name";
    shell_with(&mut rig, line, |run| {
        run.stdin(Lines::default()).stdout(Prompts::ending_in(["? "]), |me, _, said| match said {
            Said::Line(line) => me.note(line),
            Said::Prompt(prompt) => me.runs[0].stdin().unwrap().put(prompt.to_uppercase()),
        })
    });
    rig.expect(&["why? ", "hello NAME?", SUCCESS]);
}
