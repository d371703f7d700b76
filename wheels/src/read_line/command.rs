//! The commands that keys are bound to, and their names, which are GNU Readline's where it has one.

use super::motion::{Find, Motion, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Command {
    SelfInsert,
    QuotedInsert,
    TabInsert,
    PrefixMeta,
    DigitArgument,
    UniversalArgument,
    Move(Motion),
    Find(Find),
    RepeatFind { reversed: bool },
    Delete(Motion),
    DeleteOrEnd,
    DeleteSpace,
    Kill(Motion),
    KillWholeLine,
    KillRegion,
    CopyRegion,
    SetMark,
    SwapMark,
    Yank,
    YankPop,
    YankLastArg,
    TransposeChars,
    TransposeWords,
    Recase(Case),
    Undo,
    Revert,
    Recall(Recall, Way),
    Search(Way),
    Complete,
    ListCompletions,
    Accept,
    Cancel,
    Interrupt,
    ClearScreen,
    Redraw,
    EmacsMode,
    ViMode,
    Vi(Vi),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Case {
    Upper,
    Lower,
    Capital,
}

/// A direction in the history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Way {
    Older,
    Newer,
}

/// Which line of the history to go to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Recall {
    Nearest,
    Furthest,
    /// The nearest that starts with what is before the cursor.
    SameStart,
    /// The nearest that has what was last searched for.
    SameSearch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Vi {
    CommandMode,
    Insert(Option<Motion>),
    Overwrite,
    /// It waits for a motion, unless it has one.
    Operate(Operator, Option<Motion>),
    ChangeLine,
    ReplaceChar,
    ToggleCase,
    Put {
        after: bool,
    },
    Repeat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Delete,
    Change,
    Yank,
}

impl Command {
    pub(super) fn named(name: &str) -> Option<Self> {
        use {Motion::*, Way::*};
        let find = |forward, stops_short| Self::Find(self::Find { forward, stops_short });
        let operate = |operator, motion| Self::Vi(Vi::Operate(operator, motion));
        Some(match &*name.to_ascii_lowercase() {
            "self-insert" => Self::SelfInsert,
            "quoted-insert" => Self::QuotedInsert,
            "tab-insert" => Self::TabInsert,
            "prefix-meta" => Self::PrefixMeta,
            "digit-argument" | "vi-arg-digit" => Self::DigitArgument,
            "universal-argument" => Self::UniversalArgument,

            "beginning-of-line" => Self::Move(Start),
            "end-of-line" => Self::Move(End),
            "backward-char" => Self::Move(Left),
            "forward-char" => Self::Move(Right),
            "backward-word" => Self::Move(WordBack(Word::Emacs)),
            "forward-word" => Self::Move(WordPast(Word::Emacs)),
            "character-search" => find(true, false),
            "character-search-backward" => find(false, false),

            "backward-delete-char" => Self::Delete(Left),
            "delete-char" => Self::Delete(Right),
            "delete-char-or-eof" => Self::DeleteOrEnd,
            "delete-horizontal-space" => Self::DeleteSpace,
            "kill-line" => Self::Kill(End),
            "backward-kill-line" | "unix-line-discard" => Self::Kill(Start),
            "kill-word" => Self::Kill(WordPast(Word::Emacs)),
            "backward-kill-word" => Self::Kill(WordBack(Word::Emacs)),
            "unix-word-rubout" => Self::Kill(WordBack(Word::Big)),
            "kill-whole-line" => Self::KillWholeLine,
            "kill-region" => Self::KillRegion,
            "copy-region-as-kill" => Self::CopyRegion,
            "set-mark" => Self::SetMark,
            "exchange-point-and-mark" => Self::SwapMark,
            "yank" => Self::Yank,
            "yank-pop" => Self::YankPop,
            "yank-last-arg" | "insert-last-argument" => Self::YankLastArg,
            "transpose-chars" => Self::TransposeChars,
            "transpose-words" => Self::TransposeWords,
            "upcase-word" => Self::Recase(Case::Upper),
            "downcase-word" => Self::Recase(Case::Lower),
            "capitalize-word" => Self::Recase(Case::Capital),
            "undo" | "vi-undo" => Self::Undo,
            "revert-line" => Self::Revert,

            "previous-history" => Self::Recall(Recall::Nearest, Older),
            "next-history" => Self::Recall(Recall::Nearest, Newer),
            "beginning-of-history" => Self::Recall(Recall::Furthest, Older),
            "end-of-history" => Self::Recall(Recall::Furthest, Newer),
            "history-search-backward" => Self::Recall(Recall::SameStart, Older),
            "history-search-forward" => Self::Recall(Recall::SameStart, Newer),
            "vi-search-again" => Self::Recall(Recall::SameSearch, Older),
            "vi-search-again-forward" => Self::Recall(Recall::SameSearch, Newer),
            "reverse-search-history" => Self::Search(Older),
            "forward-search-history" => Self::Search(Newer),

            "complete" => Self::Complete,
            "possible-completions" => Self::ListCompletions,
            "accept-line" => Self::Accept,
            "abort" => Self::Cancel,
            "interrupt" => Self::Interrupt,
            "clear-screen" => Self::ClearScreen,
            "redraw-current-line" => Self::Redraw,
            "emacs-editing-mode" => Self::EmacsMode,
            "vi-editing-mode" => Self::ViMode,

            "vi-movement-mode" => Self::Vi(Vi::CommandMode),
            "vi-insertion-mode" => Self::Vi(Vi::Insert(None)),
            "vi-append-mode" => Self::Vi(Vi::Insert(Some(Right))),
            "vi-insert-beg" => Self::Vi(Vi::Insert(Some(FirstPrint))),
            "vi-append-eol" => Self::Vi(Vi::Insert(Some(End))),
            "vi-replace" => Self::Vi(Vi::Overwrite),
            "vi-first-print" => Self::Move(FirstPrint),
            "vi-column" => Self::Move(Column),
            "vi-match" => Self::Move(Bracket),
            "vi-prev-word" | "vi-backward-word" => Self::Move(WordBack(Word::Vi)),
            "vi-next-word" | "vi-forward-word" => Self::Move(WordNext(Word::Vi)),
            "vi-end-word" => Self::Move(WordLast(Word::Vi)),
            "vi-backward-bigword" => Self::Move(WordBack(Word::Big)),
            "vi-forward-bigword" => Self::Move(WordNext(Word::Big)),
            "vi-end-bigword" => Self::Move(WordLast(Word::Big)),
            "vi-till-char" => find(true, true),
            "vi-till-char-backward" => find(false, true),
            "vi-repeat-char-search" => Self::RepeatFind { reversed: false },
            "vi-reverse-char-search" => Self::RepeatFind { reversed: true },
            "vi-delete-to" => operate(Operator::Delete, None),
            "vi-change-to" => operate(Operator::Change, None),
            "vi-yank-to" => operate(Operator::Yank, None),
            "vi-delete" => operate(Operator::Delete, Some(Right)),
            "vi-rubout" => operate(Operator::Delete, Some(Left)),
            "vi-subst" => operate(Operator::Change, Some(Right)),
            "vi-delete-eol" => operate(Operator::Delete, Some(End)),
            "vi-change-eol" => operate(Operator::Change, Some(End)),
            "vi-yank-eol" => operate(Operator::Yank, Some(End)),
            "vi-change-line" => Self::Vi(Vi::ChangeLine),
            "vi-change-char" => Self::Vi(Vi::ReplaceChar),
            "vi-change-case" => Self::Vi(Vi::ToggleCase),
            "vi-put" => Self::Vi(Vi::Put { after: true }),
            "vi-put-before" => Self::Vi(Vi::Put { after: false }),
            "vi-redo" => Self::Vi(Vi::Repeat),
            _ => return None,
        })
    }
}
