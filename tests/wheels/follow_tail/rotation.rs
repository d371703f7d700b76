//! Files that are renamed, truncated, deleted, or not there yet.

use super::*;
use std::fs;

fn caught_up(folder: &Folder, tail: TailBuilder<Probe>) -> Rig {
    let mut rig = Rig::following(tail);
    folder.append("log", "first\nhalf");
    rig.expect(&["first"]);
    rig
}

#[test]
fn a_renamed_file_is_read_until_its_successor_is_written_to() {
    let folder = Folder::with_log("");
    let mut rig = caught_up(&folder, folder.tail(TailStart::End));
    folder.rename("log", "log.1");
    rig.expect_nothing();
    folder.append("log", "");
    rig.expect_nothing();
    folder.append("log.1", " late\ncut");
    rig.expect(&["half late"]);
    folder.append("log", "new\n");
    rig.expect(&["cut", REPLACED, "new"]);
    assert_eq!(rig.saved_position().offset(), 4);
}

#[test]
fn late_writes_to_the_old_file_come_before_the_new_one() {
    let folder = Folder::with_log("");
    let tail = folder.tail(TailStart::End).late_writes(Duration::from_millis(200));
    let mut rig = Rig::new();
    rig.follow(tail, Lines::default, Probe::note_line);
    folder.rename("log", "log.1");
    folder.append("log", "new\n");
    // The wheel has seen the new file by the time that it has caught up with the old.
    let folder = std::rc::Rc::new(folder);
    let (writer, once) = (folder.clone(), std::sync::Once::new());
    rig.act(|me, _| {
        me.tails[0].on_idle(move |_, _| once.call_once(|| writer.append("log.1", "late\n")));
    });
    rig.expect(&["late", REPLACED, "new"]);
}

#[test]
fn no_file_is_skipped_however_often_it_is_rotated_during_a_pause() {
    let folder = Folder::with_log("");
    let mut rig = caught_up(&folder, folder.tail(TailStart::End));
    rig.act(|me, _| me.tails[0].pause());
    for contents in ["b\n", "", "d\n"] {
        fs::remove_file(folder.log()).unwrap();
        folder.append("log", contents);
        rig.expect_nothing();
    }
    rig.act(|me, _| me.tails[0].resume());
    rig.expect(&["half", REPLACED, "b", REPLACED, REPLACED, "d"]);
}

#[test]
fn truncation_glues_nothing_and_is_noticed_even_if_the_file_has_grown_again() {
    for line in ["n", "same size", "longer than what was there"] {
        let folder = Folder::with_log("");
        let mut rig = caught_up(&folder, folder.tail(TailStart::End));
        fs::write(folder.log(), format!("{line}\n")).unwrap();
        rig.expect(&["half", TRUNCATED, line]);
    }
}

#[test]
fn what_was_unread_at_a_truncation_is_taken_from_the_copy() {
    let folder = Folder::with_log("");
    let mut rig = caught_up(&folder, folder.tail(TailStart::End));
    folder.append("log", " and more\nunread\n");
    fs::copy(folder.log(), folder.0.join("log.1")).unwrap();
    fs::write(folder.log(), "new\n").unwrap();
    rig.expect(&["half and more", "unread", TRUNCATED, "new"]);
    folder.append("log", "newer\n");
    rig.expect(&["newer"]);
}

#[test]
fn an_old_file_that_begins_alike_is_not_taken_for_the_copy() {
    let folder = Folder::with_log("");
    folder.append("log.1", "first\nhalf of yesterday\n");
    folder.set_age("log.1", 24);
    let mut rig = caught_up(&folder, folder.tail(TailStart::End));
    fs::write(folder.log(), "new\n").unwrap();
    rig.expect(&["half", TRUNCATED, "new"]);
}

#[test]
fn a_block_that_is_cut_short_is_reported_and_the_next_file_is_read() {
    let (folder, mut rig) = (Folder::with_log("abc"), Rig::new());
    let pairs = || Block::fixed(2).unwrap();
    rig.follow(folder.tail(TailStart::Beginning), pairs, |me, _, it| me.note(it.escape_ascii()));
    rig.expect(&["ab"]);
    fs::write(folder.log(), "de").unwrap();
    let events = rig.events(3);
    assert!(events[0].starts_with("error: the last record is lost"), "{events:?}");
    assert_eq!(events[1..], [TRUNCATED, "de"]);
}

#[test]
fn a_hard_link_or_a_rename_and_back_changes_nothing() {
    let folder = Folder::with_log("");
    let mut rig = caught_up(&folder, folder.tail(TailStart::End));
    fs::hard_link(folder.log(), folder.0.join("link")).unwrap();
    folder.rename("log", "away");
    rig.expect_nothing();
    folder.rename("away", "log");
    folder.append("log", "\n");
    rig.expect(&["half"]);
}

#[test]
fn a_file_and_its_folders_may_come_later_and_go_again() {
    let folder = Folder::new();
    let tail = FollowTail::path(folder.0.join("a/b/log"));
    let mut rig = Rig::following(tail.interval(NEVER).late_writes(Duration::ZERO));
    for reset in [APPEARED, REPLACED] {
        for step in ["a", "a/b"] {
            rig.expect_nothing();
            fs::create_dir(folder.0.join(step)).unwrap();
        }
        rig.expect_nothing();
        folder.append("a/b/log", "line\n");
        rig.expect(&[reset, "line"]);
        fs::remove_dir_all(folder.0.join("a")).unwrap();
    }
}

#[test]
fn polling_alone_finds_everything() {
    let folder = Folder::new();
    let tail = folder.tail(TailStart::End).polling_only().interval(Duration::from_millis(5));
    let mut rig = Rig::following(tail);
    folder.append("log", "one\n");
    rig.expect(&[APPEARED, "one"]);
    fs::write(folder.log(), "2\n").unwrap();
    rig.expect(&[TRUNCATED, "2"]);
    folder.rename("log", "log.1");
    folder.append("log", "three\n");
    rig.expect(&[REPLACED, "three"]);
}
