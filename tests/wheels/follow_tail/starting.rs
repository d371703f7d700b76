//! Where a wheel starts, and how it resumes.

use super::*;
use std::fs;

#[test]
fn from_the_end_an_unfinished_line_is_later_delivered_whole() {
    for len in [0, 3, 4095, 4096, 100_000] {
        let begun = "p".repeat(len);
        let folder = Folder::with_log([b"old\xFF\n".repeat(2000), begun.clone().into()].concat());
        let mut rig = Rig::following(folder.tail(TailStart::End));
        folder.append("log", "t\nnew\n");
        rig.expect(&[&format!("{begun}t"), "new"]);
    }
}

#[test]
fn the_filter_says_what_is_unfinished() {
    let (folder, mut rig) = (Folder::with_log("a;b\nc"), Rig::new());
    let stack = || Stackable::default().then(Lines::default().ending(";"));
    rig.follow(folder.tail(TailStart::End), stack, |me, _, record| me.note(record.text()));
    rig.follow(
        folder.tail(TailStart::End),
        || Stream,
        |me, _, bytes| me.note(bytes.escape_ascii()),
    );
    folder.append("log", "d;");
    let mut events = rig.events(2);
    events.sort();
    assert_eq!(events, ["b\ncd", "d;"]);
}

#[test]
fn each_start_is_exact() {
    use TailStart::*;
    let long = "x".repeat((64 << 10) - 1);
    let cases: [(&str, _, &[&str]); 13] = [
        ("one\ntwo\n", Beginning, &["one", "two", "!"]),
        ("one\ntwo\n", BytesBack(6), &["e", "two", "!"]),
        ("one\ntwo\n", BytesBack(99), &["one", "two", "!"]),
        ("one\ntwo\n", AfterBytes(5), &["wo", "!"]),
        ("one\ntwo\n", AfterBytes(99), &["!"]),
        ("one\ntwo\n", LinesBack(1), &["two", "!"]),
        ("one\ntwo", LinesBack(1), &["two!"]),
        ("one\ntwo", LinesBack(0), &["!"]),
        ("\n\n", LinesBack(1), &["", "!"]),
        ("", LinesBack(9), &["!"]),
        ("one\ntwo\n", AfterLines(1), &["two", "!"]),
        (&format!("{long}\n").repeat(4), LinesBack(2), &[&long, &long, "!"]),
        (&format!("{long}\n").repeat(4), AfterLines(3), &[&long, "!"]),
    ];
    for (contents, start, lines) in cases {
        let folder = Folder::with_log(contents);
        let mut rig = Rig::following(folder.tail(start));
        folder.append("log", "!\n");
        assert!(rig.events(lines.len()) == lines, "{start:?}");
    }
}

#[test]
fn the_position_is_past_the_last_record_and_not_where_reading_is() {
    let (folder, mut rig) = (Folder::with_log("one\r\ntwo\nthree\npart"), Rig::new());
    rig.follow(folder.tail(TailStart::Beginning), Lines::default, |me, _, line| {
        me.note(me.tails[0].position().unwrap().offset());
        if line == "two" {
            me.tails[0].pause();
        }
    });
    rig.expect(&["5", "9"]);
    Rig::following(folder.tail(TailStart::At(rig.saved_position()))).expect(&["three"]);
}

/// Saves the position after `one`, appends `two`, and resumes after `meanwhile`.
#[track_caller]
fn expect_on_resuming(meanwhile: impl FnOnce(&Folder), events: &[&str]) {
    let folder = Folder::with_log("one\n");
    let position = Rig::following(folder.tail(TailStart::End)).saved_position();
    folder.append("log", "two\n");
    meanwhile(&folder);
    Rig::following(folder.tail(TailStart::At(position))).expect(events);
}

#[test]
fn resuming_finishes_a_file_that_was_renamed_meanwhile() {
    let rotate = |folder: &Folder| {
        folder.rename("log", "old");
        folder.append("log", "one\nnew\n");
    };
    expect_on_resuming(rotate, &["two", REPLACED, "one", "new"]);
    expect_on_resuming(|folder| folder.rename("log", "old"), &["two"]);
}

#[test]
fn resuming_finishes_the_copy_of_a_file_that_was_truncated_meanwhile() {
    let rotate = |folder: &Folder| {
        fs::copy(folder.log(), folder.0.join("log.1")).unwrap();
        fs::write(folder.log(), "longer than before\n").unwrap();
    };
    expect_on_resuming(rotate, &["two", TRUNCATED, "longer than before"]);
}

#[test]
fn resuming_reads_the_generations_in_between_but_no_others() {
    let rotate = |folder: &Folder| {
        folder.rename("log", "log.3");
        for (name, age) in [("log.4", 9), ("log.3", 8), ("log.2", 7), ("log.1", 6), ("log.0.gz", 5)]
        {
            folder.append(name, format!("{name}\n"));
            folder.set_age(name, age);
        }
        folder.append("log", "new\n");
    };
    expect_on_resuming(
        rotate,
        &["two", "log.3", REPLACED, "log.2", REPLACED, "log.1", REPLACED, "new"],
    );
}

#[test]
fn resuming_starts_over_if_the_old_contents_are_gone() {
    let replace = |folder: &Folder| {
        folder.append("next", "another file\n");
        folder.rename("next", "log");
    };
    expect_on_resuming(replace, &[REPLACED, "another file"]);
    expect_on_resuming(|folder| fs::write(folder.log(), "1\n").unwrap(), &[TRUNCATED, "1"]);
}

#[test]
fn a_position_that_was_saved_only_in_part_is_refused() {
    let folder = Folder::with_log("one\n");
    let text = Rig::following(folder.tail(TailStart::End)).saved_position().to_string();
    assert!((0..text.len()).all(|len| text[..len].parse::<TailPosition>().is_err()));
    assert!(format!("{text}\n").parse::<TailPosition>().is_ok());
}
