//! Running a command: its count, its place in the undo list, and the code that does it.

use super::super::command::Command;
use super::super::motion::Motion;
use super::super::{EditMode, Typed, notation};
use super::{Awaited, Editor, Effect, Step, Trace, or_bell, vi};
use crate::terminal::Key;
use std::mem::take;

pub(super) const MAX_COUNT: usize = 9999;

/// A command with its key and its count, in a form that can be done again.
#[derive(Clone)]
pub(super) enum Action {
    Run(Command, Key, Option<usize>),
    Answer(Awaited, Key, Option<usize>),
    Paste(String),
}

impl Editor {
    /// Runs a command, with all that goes on around every command.
    pub(super) fn act(&mut self, command: Command, key: Key) -> Step {
        if let Some(step) = self.steer_search(command, key) {
            return step;
        }
        let digit = notation::digit_of(key);
        let continues_count = self.line.count.is_some()
            && matches!(command, Command::SelfInsert | Command::Move(Motion::Start));
        if let Some(digit) = digit.filter(|_| continues_count || command == Command::DigitArgument)
        {
            self.line.count = Some(MAX_COUNT.min(10 * self.line.count.unwrap_or(0) + digit));
            return Ok(());
        }
        match command {
            Command::PrefixMeta => self.line.awaited = Some(Awaited::Meta),
            Command::UniversalArgument => {
                self.line.count = Some(MAX_COUNT.min(4 * self.line.count.unwrap_or(1)));
            }
            _ => return self.perform(Action::Run(command, key, self.line.count)),
        }
        Ok(())
    }

    pub(super) fn answer(&mut self, awaited: Awaited, key: Key) -> Step {
        self.perform(Action::Answer(awaited, key, self.line.count))
    }

    pub(super) fn perform(&mut self, action: Action) -> Step {
        self.line.previous = take(&mut self.line.trace);
        let is_typing = matches!(action, Action::Run(Command::SelfInsert, ..));
        if !(self.is_amid_change() || is_typing && self.line.previous == Trace::Typed) {
            self.line.buffer.begin_step();
        }
        self.note(action.clone());
        (self.line.count, self.line.awaited) = (None, None);
        let (step, count) = match action {
            Action::Run(command, key, count) => {
                (self.run(command, key, count.unwrap_or(1).max(1)), count)
            }
            Action::Answer(awaited, key, count) => {
                (self.run_with(awaited, key, count.unwrap_or(1).max(1)), count)
            }
            Action::Paste(text) => (or_bell(self.line.buffer.insert(&text)), None),
        };
        self.line.count = count.filter(|_| self.line.awaited.is_some());
        self.keep_cursor_on_text();
        self.record_change();
        step
    }

    /// Finishes a command that needed one more key.
    fn run_with(&mut self, awaited: Awaited, key: Key, count: usize) -> Step {
        let c = notation::literal(key).ok_or(Effect::Bell)?;
        match awaited {
            Awaited::Meta | Awaited::Literal => self.type_in(c, count),
            Awaited::Find(find) => {
                self.line.last_find = Some((find, c));
                self.go(Motion::Find(find, c), count)
            }
            Awaited::Replacement => self.replace_chars(c, count),
            Awaited::Object { around } => self.operate_on_object(c, around),
        }
    }

    fn run(&mut self, command: Command, key: Key, count: usize) -> Step {
        if let Some(step) = self.steer_operator(command) {
            return step;
        }
        let buffer = &mut self.line.buffer;
        let done = |input| Err(Effect::Done(input));
        match command {
            Command::SelfInsert => self.type_in(notation::literal(key).ok_or(Effect::Bell)?, count),
            Command::TabInsert => self.type_in('\t', count),
            Command::QuotedInsert => self.wait_for(Awaited::Literal),
            Command::PrefixMeta | Command::DigitArgument | Command::UniversalArgument => {
                Err(Effect::Bell)
            }
            Command::Move(motion) => self.go(motion, count),
            Command::Find(find) => self.wait_for(Awaited::Find(find)),
            Command::RepeatFind { reversed } => self.repeat_find(reversed, count),
            Command::Delete(motion) => self.delete(motion, count),
            Command::DeleteOrEnd if buffer.text().is_empty() => done(Typed::End),
            Command::DeleteOrEnd => self.delete(Motion::Right, count),
            Command::DeleteSpace => self.delete_space(),
            Command::Kill(motion) => {
                let span = motion.span(buffer, count).ok_or(Effect::Bell)?;
                self.kill(span)
            }
            Command::KillWholeLine => self.kill(self.whole_line()),
            Command::KillRegion => self.kill(self.region()),
            Command::CopyRegion => self.copy(self.region()),
            Command::SetMark => self.set_mark(),
            Command::SwapMark => self.swap_mark(),
            Command::Yank => self.yank(),
            Command::YankPop => self.yank_pop(),
            Command::YankLastArg => self.yank_last_arg(),
            Command::TransposeChars => self.transpose_chars(count),
            Command::TransposeWords => self.transpose_words(),
            Command::Recase(case) => self.recase(case, count),
            Command::Undo => or_bell((0..count).filter(|_| buffer.undo()).count() > 0),
            Command::Revert => {
                or_bell(std::iter::from_fn(|| buffer.undo().then_some(())).count() > 0)
            }
            Command::Recall(..)
            | Command::Search(_)
            | Command::Complete
            | Command::ListCompletions
                if self.line.is_hidden =>
            {
                Err(Effect::Bell)
            }
            Command::Recall(which, way) => self.recall(which, way, count),
            Command::Search(way) => self.begin_search(way),
            Command::Complete => {
                Err(Effect::Complete { only_lists: self.line.previous == Trace::Completed })
            }
            Command::ListCompletions => Err(Effect::Complete { only_lists: true }),
            Command::Accept => done(Typed::Line(buffer.text().into())),
            Command::Cancel => done(Typed::Cancel),
            Command::Interrupt => done(Typed::Interrupt),
            Command::ClearScreen => Err(Effect::ClearScreen),
            Command::Redraw => Err(Effect::Redraw),
            Command::EmacsMode => self.switch_to(EditMode::Emacs),
            Command::ViMode => self.switch_to(EditMode::Vi),
            Command::Vi(command) => self.run_vi(command, count),
        }
    }

    pub(super) fn wait_for(&mut self, awaited: Awaited) -> Step {
        self.line.awaited = Some(awaited);
        Ok(())
    }

    fn switch_to(&mut self, mode: EditMode) -> Step {
        (self.options.mode, self.line.vi) = (mode, vi::State::default());
        Ok(())
    }

    pub(super) fn whole_line(&self) -> std::ops::Range<usize> {
        0..self.line.buffer.text().len()
    }
}
