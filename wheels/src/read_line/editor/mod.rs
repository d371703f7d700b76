//! The editor: keys in, a line out. It does no I/O and reads no clock.

mod complete;
mod edit;
mod keys;
mod kill;
mod recall;
mod run;
#[cfg(test)]
mod tests;
mod vi;

pub use complete::Completion;

use super::command::Command;
use super::keymap::{Binding, Bindings, Keymap};
use super::motion::Find;
use super::options::{EditMode, ReadLineOptions};
use super::render::View;
use super::{History, LineBuffer, Typed};
use crate::terminal::Key;
use kill::KillRing;
use recall::{Browsing, Search};
use run::Action;
use std::collections::VecDeque;

/// How many macros one key may set off: a macro can contain its own key.
const MAX_MACROS: usize = 100;

/// What the user has typed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Stroke {
    Key(Key),
    /// Text, whatever its characters are bound to.
    Paste(String),
    /// No key has come in time to continue a sequence.
    Pause,
}

/// What the editor needs the wheel to do.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Done(Typed),
    Bell,
    ClearScreen,
    Redraw,
    Complete { only_lists: bool },
    List(Vec<String>),
    Call(String),
}

/// What a command leads to. `Err` is for the wheel; a command that cannot be done rings the bell.
type Step = Result<(), Effect>;

fn or_bell(succeeded: bool) -> Step {
    if succeeded { Ok(()) } else { Err(Effect::Bell) }
}

/// What outlasts a line, and the line.
#[derive(Default)]
pub(super) struct Editor {
    pub(super) options: ReadLineOptions,
    pub(super) bindings: Bindings,
    pub(super) history: History,
    pub(super) line: Line,
    kills: KillRing,
    last_search: String,
    last_change: vi::Change,
    typed: VecDeque<Stroke>,
    /// From macros and from sequences that led nowhere. It goes ahead of `typed`.
    replayed: VecDeque<Stroke>,
    macros_left: usize,
}

/// All that is forgotten when a line ends.
#[derive(Default)]
pub(super) struct Line {
    pub(super) buffer: LineBuffer,
    prompt: String,
    pub(super) is_hidden: bool,
    mark: usize,
    /// The start of a sequence of keys.
    keys: Vec<Key>,
    count: Option<usize>,
    awaited: Option<Awaited>,
    last_find: Option<(Find, char)>,
    /// What the last command did, and what the one before it did.
    trace: Trace,
    previous: Trace,
    browsing: Browsing,
    search: Option<Search>,
    vi: vi::State,
}

/// What the next key is for.
#[derive(Clone, Copy)]
enum Awaited {
    Meta,
    Literal,
    Find(Find),
    Replacement,
    Object { around: bool },
}

/// For commands that go on from where the last left off.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Trace {
    #[default]
    Other,
    Typed,
    Killed,
    Yanked {
        start: usize,
        age: usize,
    },
    YankedArg {
        start: usize,
        age: usize,
    },
    Completed,
}

impl Editor {
    pub(super) fn begin(&mut self, prompt: &str, is_hidden: bool) {
        // What is half typed is kept, unless that would show a secret or hide what is none.
        if self.line.is_hidden != is_hidden {
            self.line = Line { is_hidden, ..Line::default() };
        }
        self.line.prompt = prompt.into();
    }

    /// Forgets the line. What was typed ahead is kept for the next.
    pub(super) fn end(&mut self) {
        self.line = Line::default();
    }

    pub(super) fn push(&mut self, stroke: Stroke) {
        self.typed.push_back(stroke);
    }

    pub(super) fn has_strokes(&self) -> bool {
        !self.typed.is_empty() || !self.replayed.is_empty()
    }

    /// The command that `key` is bound to by itself.
    fn command_for(&self, key: Key) -> Option<Command> {
        match self.bindings.get(self.keymap(), &[key]) {
            Some(Binding::Command(command)) => Some(*command),
            _ => None,
        }
    }

    /// Whether the keys so far would do something of their own after a [`Stroke::Pause`].
    pub(super) fn is_undecided(&self) -> bool {
        self.longest_binding().is_some()
    }

    pub(super) fn view(&self) -> View<'_> {
        let Line { buffer, prompt, is_hidden, search, .. } = &self.line;
        let prompt = search.as_ref().map_or(prompt.into(), |search| search.prompt().into());
        let (text, cursor) = if *is_hidden { ("", 0) } else { (buffer.text(), buffer.cursor()) };
        View { prompt, text, cursor }
    }

    /// Works through what was typed, until the wheel is needed or nothing is left.
    pub(super) fn advance(&mut self) -> Option<Effect> {
        loop {
            let stroke = self.replayed.pop_front().or_else(|| {
                self.macros_left = MAX_MACROS;
                self.typed.pop_front()
            })?;
            let step = match stroke {
                Stroke::Key(key) => self.press(key),
                Stroke::Paste(text) => self.paste(&text),
                Stroke::Pause if self.is_undecided() => self.settle_keys(),
                Stroke::Pause => Ok(()),
            };
            if let Err(effect) = step {
                return Some(effect);
            }
        }
    }

    pub(super) fn keymap(&self) -> Keymap {
        match self.options.mode {
            EditMode::Emacs => Keymap::Emacs,
            EditMode::Vi if self.line.vi.is_commanding && self.line.search.is_none() => {
                Keymap::ViCommand
            }
            EditMode::Vi => Keymap::ViInsert,
        }
    }

    fn replay(&mut self, strokes: impl DoubleEndedIterator<Item = Stroke>) {
        strokes.rev().for_each(|stroke| self.replayed.push_front(stroke));
    }

    /// Drops a command that was begun.
    fn abandon(&mut self) {
        self.line.keys.clear();
        (self.line.count, self.line.awaited, self.line.vi.operator) = (None, None, None);
        self.record_change();
    }

    /// Prepares for a change that no key of ours makes, and that is undone by itself.
    fn start_afresh(&mut self) {
        self.abandon();
        self.end_search();
        self.line.trace = Trace::Other;
        self.line.buffer.begin_step();
    }

    /// Takes in what code outside the editor has done to a copy of the line.
    pub(super) fn adopt(&mut self, edited: LineBuffer) {
        let present = &self.line.buffer;
        // Only looking must not end a search, or a command that is half typed.
        if (edited.text(), edited.cursor()) == (present.text(), present.cursor()) {
            return;
        }
        self.start_afresh();
        self.line.buffer = edited;
        self.keep_cursor_on_text();
    }

    fn paste(&mut self, text: &str) -> Step {
        if self.line.search.is_some() {
            return self.extend_search(text);
        }
        // Text that might have begun a sequence was typed first.
        let begun: String = self.line.keys.iter().map_while(|key| key.text()).collect();
        let text = if self.keymap() == Keymap::ViCommand { text.into() } else { begun + text };
        self.start_afresh();
        let fits = self.line.buffer.insert(&text);
        self.note(Action::Paste(text));
        self.keep_cursor_on_text();
        self.record_change();
        or_bell(fits)
    }
}
