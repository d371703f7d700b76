//! Keys are spelled as in an inputrc, and `|` in a line is the cursor.

use super::super::{BindError, Completion, inputrc, notation};
use super::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn emacs(history: &[&str]) -> Editor {
    let mut editor = Editor::default();
    history.iter().for_each(|line| _ = editor.history.add(line));
    editor
}

fn vi(history: &[&str]) -> Editor {
    let mut editor = emacs(history);
    editor.options.mode = EditMode::Vi;
    editor
}

impl Editor {
    fn feed(&mut self, strokes: impl IntoIterator<Item = Stroke>) -> Vec<Effect> {
        strokes.into_iter().for_each(|stroke| self.push(stroke));
        std::iter::from_fn(|| self.advance()).collect()
    }

    fn keys(&mut self, spelling: &str) -> Vec<Effect> {
        self.feed(notation::sequence(spelling).unwrap().into_iter().map(Stroke::Key))
    }

    fn after(&mut self, spelling: &str) -> String {
        self.keys(spelling);
        let (before, after) = self.line.buffer.text().split_at(self.line.buffer.cursor());
        format!("{before}|{after}")
    }

    fn configure(&mut self, text: &str) -> inputrc::Skipped {
        inputrc::apply(text, "Talk", &mut self.bindings, &mut self.options)
    }
}

#[track_caller]
fn check(editor: impl Fn() -> Editor, start: &str, cases: &[(&str, &str)]) {
    let result = |keys| {
        let mut editor = editor();
        editor.keys(start);
        editor.after(keys)
    };
    let wrong: Vec<_> = cases
        .iter()
        .map(|&(keys, line)| (keys, line, result(keys)))
        .filter(|it| it.1 != it.2)
        .collect();
    assert!(wrong.is_empty(), "(keys, expected, found): {wrong:#?}");
}

#[test]
fn emacs_keys_move_and_change() {
    check(
        || emacs(&[]),
        "one two-three",
        &[
            (r"\C-a\C-f", "o|ne two-three"),
            (r"\eb\eb", "one |two-three"),
            (r"\C-a\ef\ef", "one two|-three"),
            (r"\e[H\e[1;5C\e[3~", "one|two-three"),
            (r"\C-w", "one |"),
            (r"\e\d", "one two-|"),
            (r"\C-a\ed\C-d", "|two-three"),
            (r"s\C-t", "one two-threse|"),
            (r"\C-b\C-b\C-t", "one two-ther|e"),
            (r"\C-a\C-t", "|one two-three"),
            (r"\et", "one three-two|"),
            (r"\C-a\ef\et", "two one|-three"),
            (r"\C-a\et", "|one two-three"),
            (r"\C-a\eu\e2\ec", "ONE Two-Three|"),
            (r"\e12\C-b", "o|ne two-three"),
            (r"\e3!", "one two-three!!!|"),
            (r"\C-a\C-]t", "one |two-three"),
            (r"  \C-b\e\\", "one two-three|"),
            (r"\C-v\C-c", "one two-three\x03|"),
            (r"\C-@\eb\ew\C-x\C-x\C-y", "one two-threethree|"),
        ],
    );
}

#[test]
fn a_grapheme_is_one_step() {
    check(
        || emacs(&[]),
        "e\u{301}👩‍👩‍👧🇩🇪語",
        &[
            (r"\d\d", "e\u{301}👩‍👩‍👧|"),
            (r"\C-a\C-d\C-f", "👩‍👩‍👧|🇩🇪語"),
            (r"\C-a\C-f\C-t", "👩‍👩‍👧e\u{301}|🇩🇪語"),
        ],
    );
}

#[test]
fn kills_join_and_the_ring_turns() {
    check(
        || emacs(&[]),
        "a b c",
        &[
            (r"\C-w\C-w\C-y\C-y", "a b cb c|"),
            (r"\C-a\ed\ed\C-e\C-y", " ca b|"),
            (r"\C-w\d\C-w\C-y\ey", "a c|"),
            (r"\C-w\d\C-w\C-y\ey\ey", "a b|"),
            (r"\C-w\C-a\C-u\C-k\C-y", "a b |"),
            (r"\ey", "a b c|"),
        ],
    );
}

#[test]
fn undo_takes_back_a_run_of_typing_or_one_command() {
    check(
        || emacs(&[]),
        r"abc\C-a12\C-k",
        &[
            (r"\C-_", "12|abc"),
            (r"\C-_\C-_", "|abc"),
            (r"\C-x\C-u\C-_\C-_\C-_", "|"),
            (r"\er", "|"),
        ],
    );
}

#[test]
fn vi_motions_operators_and_counts() {
    check(
        || vi(&[]),
        r"foo(a, b) bar_x baz\e0",
        &[
            ("w", "foo|(a, b) bar_x baz"),
            ("2W", "foo(a, b) |bar_x baz"),
            ("e", "fo|o(a, b) bar_x baz"),
            ("$", "foo(a, b) bar_x ba|z"),
            ("$bb", "foo(a, b) |bar_x baz"),
            ("10l", "foo(a, b) |bar_x baz"),
            ("3|", "fo|o(a, b) bar_x baz"),
            ("%", "foo(a, b|) bar_x baz"),
            ("%%", "foo|(a, b) bar_x baz"),
            ("fb;;,", "foo(a, b) |bar_x baz"),
            ("tb;", "foo(a, b)| bar_x baz"),
            ("dw", "|(a, b) bar_x baz"),
            ("2d2w", "|b) bar_x baz"),
            ("de", "|(a, b) bar_x baz"),
            ("d2fb", "|ar_x baz"),
            ("dt,", "|, b) bar_x baz"),
            ("dfq", "|foo(a, b) bar_x baz"),
            ("wd%", "foo| bar_x baz"),
            ("$d0", "|z"),
            ("$bdw", "foo(a, b) bar_x| "),
            ("dd", "|"),
            ("dqx", "|oo(a, b) bar_x baz"),
            (r"d\ex", "|oo(a, b) bar_x baz"),
            (r"df\ex", "|oo(a, b) bar_x baz"),
            ("2WcwZ", "foo(a, b) Z| baz"),
            ("2WlciwZ", "foo(a, b) Z| baz"),
            ("2Wldaw", "foo(a, b) |baz"),
            ("WCZ", "foo(a, Z|"),
            ("ccZ", "Z|"),
            ("3xp", "(fo|oa, b) bar_x baz"),
            ("yw2P", "foofo|ofoo(a, b) bar_x baz"),
            ("3rx", "xx|x(a, b) bar_x baz"),
            ("4~", "FOO(|a, b) bar_x baz"),
            ("Rab", "ab|o(a, b) bar_x baz"),
            (r"3i-\el", "---|foo(a, b) bar_x baz"),
            ("A!", "foo(a, b) bar_x baz!|"),
        ],
    );
}

#[test]
fn vi_undoes_and_repeats_whole_changes() {
    check(
        || vi(&[]),
        r"a b c d e\e0",
        &[
            (r"cwxy\eu", "|a b c d e"),
            (r"cwxy\ew.", "xy x|y c d e"),
            (r"cwxy\ew.u", "xy |b c d e"),
            ("dw..", "|d e"),
            ("dw2.", "|d e"),
            ("d2w.", "|e"),
            ("2rxw.", "xxb x|xd e"),
            ("xxu.", "|b c d e"),
            ("xyw.", "|b c d e"),
            ("xx2u", "|a b c d e"),
        ],
    );
}

#[test]
fn history_is_browsed_without_losing_edits() {
    check(
        || emacs(&["git add", "ls -l", "git log"]),
        "gi",
        &[
            (r"\C-p", "git log|"),
            (r"\e[A\e[A\e[A\e[A", "git add|"),
            (r"\C-p\C-n", "gi|"),
            (r"\C-p!\C-p\C-n", "git log!|"),
            (r"\e<", "git add|"),
            (r"\e<\e>", "gi|"),
            (r"\ep\ep", "gi|t add"),
            (r"\e.\e.", "gi-l|"),
        ],
    );
    check(
        || vi(&["git add", "ls -l", "git log"]),
        r"\e",
        &[("2k", "|ls -l"), (r"/git\en", "|git add")],
    );
}

#[test]
fn search_goes_on_as_the_user_types() {
    let history = ["git add", "ls -l", "git log"];
    check(
        || emacs(&history),
        r"new\C-r",
        &[
            ("l", "git |log"),
            (r"l\C-r", "ls -|l"),
            (r"l\C-r\C-r", "|ls -l"),
            (r"ls\d", "git |log"),
            (r"git\C-r\C-s", "|git log"),
            (r"add\C-e!", "git add!|"),
            (r"add\C-g", "new|"),
            (r"git\C-a\C-r\C-r\C-r", "|git add"),
        ],
    );
    let mut editor = emacs(&history);
    assert_eq!(editor.keys(r"\C-rlsx"), [Effect::Bell]);
    assert_eq!(editor.view().prompt, "(failed reverse-i-search)`lsx': ");
    assert_eq!(editor.keys(r"\r"), [Effect::Done(Typed::Line("ls -l".into()))]);
}

#[test]
fn ctrl_c_interrupts_whatever_was_begun() {
    for (mut editor, keys) in [
        (emacs(&[]), r"\C-x"),
        (emacs(&[]), r"\e"),
        (emacs(&[]), r"\C-r"),
        (emacs(&[]), r"\C-]"),
        (vi(&[]), r"\ed"),
        (vi(&[]), r"\e2r"),
    ] {
        editor.keys(keys);
        assert_eq!(editor.keys(r"\C-c"), [Effect::Done(Typed::Interrupt)], "after {keys}");
    }
    assert_eq!(emacs(&[]).keys(r"\e\C-c"), [Effect::Done(Typed::Interrupt)]);
}

#[test]
fn a_paste_is_text_in_every_state() {
    for (mut editor, keys) in [(emacs(&[]), r"\C-x"), (vi(&[]), r"\e"), (vi(&[]), r"\ed")] {
        editor.keys(keys);
        assert_eq!(editor.feed([Stroke::Paste("dd\n\x03\x1b".into())]), []);
        assert_eq!(editor.line.buffer.text(), "dd\n\x03\x1b");
    }
}

#[test]
fn looking_at_the_line_interrupts_no_command() {
    let mut editor = vi(&[]);
    editor.keys(r"a b\e0d");
    editor.adopt(editor.line.buffer.clone());
    assert_eq!(editor.after("w"), "|b");
}

#[test]
fn a_line_cannot_grow_without_bound() {
    let mut editor = emacs(&[]);
    let paste = Stroke::Paste("x".repeat(600_000));
    assert_eq!(editor.feed([paste.clone(), paste]), [Effect::Bell]);
    assert_eq!(editor.line.buffer.text().len(), 600_000);
}

#[test]
fn a_secret_cannot_be_seen_or_brought_back() {
    for (mut editor, secret, later) in [
        (emacs(&["old"]), r"secret\C-uhush\C-w\t\C-p", r"\C-y\C-_"),
        (vi(&["old"]), r"secret\eddihush\ek", r"\ep.u"),
    ] {
        editor.begin("Password: ", true);
        assert!(editor.keys(secret).iter().all(|effect| *effect == Effect::Bell));
        assert_eq!((editor.view().text, editor.view().cursor), ("", 0));
        editor.begin("> ", false);
        assert_eq!(editor.after(later), "|");
        assert!(editor.kills.is_empty() && editor.last_change.is_empty());
    }
}

#[test]
fn completion_inserts_what_is_shared_and_then_lists() {
    let mut editor = emacs(&[]);
    let mut tab = |keys| {
        let [Effect::Complete { only_lists }] = editor.keys(keys)[..] else { panic!("no Tab") };
        let asked = Completion::at_cursor(&editor.line.buffer, "=");
        let effect = editor.complete(asked.among(["stärke", "stärken", "stärkt"]), only_lists);
        (editor.after(""), effect)
    };
    assert_eq!(tab(r"x=s\t"), ("x=stärk|".into(), None));
    let all = ["stärke", "stärken", "stärkt"].map(String::from);
    assert_eq!(tab(r"\t"), ("x=stärk|".into(), Some(Effect::List(all.into()))));
    assert_eq!(tab(r"t\t"), ("x=stärkt |".into(), None));
    assert_eq!(tab(r"q\t"), ("x=stärkt q|".into(), Some(Effect::Bell)));
}

#[test]
fn an_inputrc_is_applied_around_its_bad_lines() {
    let mut editor = emacs(&[]);
    let skipped = editor.configure(
        "\u{feff}set bell-style none\r\n# note\r\n\r\n\
         $if talk\n$if mode=vi\nC-o: \"vi\"\n$else\nControl-o: \"\\\"ours\\x21\"\n$endif\n\
         $else\nC-o: \"theirs\"\n$endif\n\
         TAB: menu-complete\nset colored-stats on\nHyper-x: undo\n$endif\n\
         \"\\C-x\\M-h\":\tbeginning-of-line and a remark\n\"\\e[15~\": greet\n\
         set keymap emacs-ctlx\n\"z\": undo\n",
    );
    assert_eq!(skipped.iter().map(|it| it.0).collect::<Vec<_>>(), [13, 14, 15, 16, 18, 19, 20]);
    assert_eq!(skipped[0].1, BindError::Command("menu-complete".into()));
    assert!(!editor.options.bell);
    assert_eq!(editor.after(r"\C-oz\C-x\eh"), "|\"ours!z");
    assert_eq!(editor.keys(r"\t"), [Effect::Complete { only_lists: false }]);
    editor.bindings.add_function("greet");
    assert_eq!(editor.keys(r"\e[15~"), [Effect::Call("greet".into())]);
}

#[test]
fn a_sequence_that_starts_with_text_gives_it_back() {
    let mut editor = emacs(&[]);
    assert_eq!(editor.configure("set editing-mode vi\n\"jk\": vi-movement-mode"), []);
    assert_eq!(editor.after("jjaj"), "jja|");
    editor.feed([Stroke::Pause]);
    assert_eq!(editor.after("kjk0"), "|jjajk");
}

#[test]
fn a_macro_that_calls_itself_ends() {
    let mut editor = emacs(&[]);
    editor.configure(r#""a": "aa""#);
    assert_eq!(editor.keys("ab"), [Effect::Bell]);
    assert_eq!(editor.after(""), "b|");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_keys_leave_a_sound_cursor_and_can_be_undone(
        is_vi: bool,
        keys in "([\x00-\x02\x04-\x06\x08\x0b\x14\x17\x19\x1b\x1f]|\x1b|[ -/:-~2]|[ dcwaip.()]|[\u{301}\u{200d}語ß🇩👩]){0,120}",
    ) {
        let mut editor = if is_vi { vi(&[]) } else { emacs(&[]) };
        for key in crate::terminal::keys_in(&keys) {
            editor.feed([Stroke::Key(key)]);
            let buffer = &editor.line.buffer;
            prop_assert_eq!(buffer.boundary(buffer.cursor()), buffer.cursor());
        }
        while editor.line.buffer.undo() {}
        prop_assert_eq!(editor.line.buffer.text(), "");
    }
}
