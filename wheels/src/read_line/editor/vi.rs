//! vi's modes and operators, and the repeating of a change.

use super::super::command::{Command, Operator, Vi};
use super::super::keymap::Keymap;
use super::super::motion::{Motion, Word};
use super::super::{EditMode, buffer::MAX_LINE};
use super::run::{Action, MAX_COUNT};
use super::{Awaited, Editor, Effect, Step, or_bell};
use std::mem::take;
use std::ops::Range;

/// All from a command in command mode until that mode is at rest again.
pub(super) type Change = Vec<Action>;

#[derive(Default)]
pub(super) struct State {
    pub(super) is_commanding: bool,
    pub(super) overwrites: bool,
    /// It waits for a motion, and has a count of its own.
    pub(super) operator: Option<(Operator, usize)>,
    /// Where an insertion with a count began, and the count.
    repeated: Option<(usize, usize)>,
    change: Change,
}

impl Editor {
    /// Whether the next command is undone together with the last.
    pub(super) fn is_amid_change(&self) -> bool {
        self.is_away_from_rest() && !self.line.vi.change.is_empty()
    }

    fn is_away_from_rest(&self) -> bool {
        let vi = &self.line.vi;
        let is_open = !vi.is_commanding || vi.operator.is_some() || self.line.awaited.is_some();
        self.options.mode == EditMode::Vi && is_open
    }

    pub(super) fn note(&mut self, action: Action) {
        if self.keymap() == Keymap::ViCommand || self.is_amid_change() {
            self.line.vi.change.push(action);
        }
    }

    /// Keeps a change that has come to its end, for [`Vi::Repeat`].
    pub(super) fn record_change(&mut self) {
        if self.is_away_from_rest() {
            return;
        }
        let change = take(&mut self.line.vi.change);
        let is_repeatable = matches!(change.first(), Some(Action::Run(Command::Vi(first), ..)) if *first != Vi::Repeat);
        if is_repeatable && self.line.buffer.has_changed_in_step() && !self.line.is_hidden {
            self.last_change = change;
        }
    }

    /// In command mode the cursor is on a grapheme, never after the last.
    pub(super) fn keep_cursor_on_text(&mut self) {
        if self.keymap() == Keymap::ViCommand {
            let buffer = &mut self.line.buffer;
            buffer.set_cursor(buffer.cursor().min(buffer.previous(buffer.text().len())));
        }
    }

    /// Takes the commands that mean something else after an operator.
    pub(super) fn steer_operator(&mut self, command: Command) -> Option<Step> {
        let (operator, _) = self.line.vi.operator?;
        let around = match command {
            Command::Move(_) | Command::Find(_) | Command::RepeatFind { .. } => return None,
            Command::Vi(Vi::Insert(None)) => false,
            Command::Vi(Vi::Insert(Some(Motion::Right))) => true,
            _ => {
                self.line.vi.operator = None;
                return match command {
                    _ if command == Command::Vi(Vi::Operate(operator, None)) => {
                        Some(self.operate(operator, self.whole_line()))
                    }
                    Command::Vi(Vi::CommandMode) | Command::Interrupt => None,
                    _ => Some(Err(Effect::Bell)),
                };
            }
        };
        Some(self.wait_for(Awaited::Object { around }))
    }

    pub(super) fn run_vi(&mut self, command: Vi, count: usize) -> Step {
        let (buffer, vi) = (&mut self.line.buffer, &mut self.line.vi);
        match command {
            Vi::CommandMode if vi.is_commanding => {}
            Vi::CommandMode => {
                let repeated = vi.repeated.take().filter(|&(start, _)| start < buffer.cursor());
                if let Some((start, count)) = repeated {
                    let text = buffer.text().get(start..buffer.cursor()).unwrap_or_default();
                    repeat(text, count - 1).map(|more| buffer.insert(&more)).ok();
                }
                (self.options.mode, vi.is_commanding, vi.overwrites) = (EditMode::Vi, true, false);
                buffer.set_cursor(buffer.previous(buffer.cursor()));
            }
            Vi::Insert(motion) => {
                let target = motion.and_then(|motion| motion.target(buffer, 1));
                buffer.set_cursor(target.unwrap_or(buffer.cursor()));
                (vi.is_commanding, vi.repeated) = (false, Some((buffer.cursor(), count)));
            }
            Vi::Overwrite => (vi.is_commanding, vi.overwrites) = (false, true),
            Vi::Operate(operator, None) => vi.operator = Some((operator, count)),
            Vi::Operate(operator, Some(motion)) => self.operate_over(operator, motion, count)?,
            Vi::ChangeLine => self.operate(Operator::Change, self.whole_line())?,
            Vi::ReplaceChar => self.wait_for(Awaited::Replacement)?,
            Vi::ToggleCase => {
                let span = Motion::Right.span(buffer, count).ok_or(Effect::Bell)?;
                let toggle = |c: char| match c.is_lowercase() {
                    true => c.to_uppercase().to_string(),
                    false => c.to_lowercase().to_string(),
                };
                let toggled: String = buffer.text()[span.clone()].chars().map(toggle).collect();
                or_bell(buffer.replace(span, &toggled))?;
            }
            Vi::Put { after } => {
                let text = repeat(self.kills.front().ok_or(Effect::Bell)?, count)?;
                let at = if after { buffer.next(buffer.cursor()) } else { buffer.cursor() };
                or_bell(buffer.replace(at..at, &text))?;
                buffer.set_cursor(buffer.previous(buffer.cursor()));
            }
            Vi::Repeat => self.repeat_change(count)?,
        }
        Ok(())
    }

    fn repeat_change(&mut self, count: usize) -> Step {
        // Taken, so that a change which contains this command cannot recurse.
        let change = take(&mut self.last_change);
        or_bell(!change.is_empty())?;
        self.line.vi.change.clear();
        let mut new_count = (count > 1).then_some(Some(count));
        let mut step = Ok(());
        for mut action in change.clone() {
            if let (Action::Run(.., old) | Action::Answer(.., old), Some(new)) =
                (&mut action, &mut new_count)
            {
                // The first action gets it, unless that only waits for the key that does the work.
                *old = self.line.count.or(new.take());
            }
            step = self.perform(action);
            if step.is_err() && self.line.vi.is_commanding {
                break;
            }
        }
        if self.last_change.is_empty() {
            self.last_change = change;
        }
        step
    }

    pub(super) fn operate_over(
        &mut self,
        operator: Operator,
        motion: Motion,
        count: usize,
    ) -> Step {
        let buffer = &self.line.buffer;
        let is_on_word = buffer.text()[buffer.cursor()..].starts_with(|c: char| !c.is_whitespace());
        let motion = match motion {
            // `cw` leaves the space after the word.
            Motion::WordNext(word) if operator == Operator::Change && is_on_word => {
                Motion::WordPast(word)
            }
            other => other,
        };
        self.operate(operator, motion.span(buffer, count.min(MAX_COUNT)).ok_or(Effect::Bell)?)
    }

    pub(super) fn operate_on_object(&mut self, name: char, around: bool) -> Step {
        match (self.line.vi.operator.take(), name) {
            (Some((operator, _)), 'w' | 'W') => {
                let word = if name == 'w' { Word::Vi } else { Word::Big };
                self.operate(operator, word.object(&self.line.buffer, around))
            }
            _ => Err(Effect::Bell),
        }
    }

    fn operate(&mut self, operator: Operator, span: Range<usize>) -> Step {
        self.copy(span.clone())?;
        self.line.vi.is_commanding &= operator != Operator::Change;
        if operator != Operator::Yank {
            self.line.buffer.replace(span, "");
        } else if span != self.whole_line() {
            self.line.buffer.set_cursor(span.start);
        }
        Ok(())
    }

    pub(super) fn replace_chars(&mut self, c: char, count: usize) -> Step {
        let buffer = &mut self.line.buffer;
        let (last, _) = buffer.ahead(buffer.cursor()).nth(count - 1).ok_or(Effect::Bell)?;
        or_bell(buffer.replace(buffer.cursor()..buffer.next(last), &c.to_string().repeat(count)))?;
        buffer.set_cursor(buffer.previous(buffer.cursor()));
        Ok(())
    }
}

fn repeat(text: &str, count: usize) -> Result<String, Effect> {
    or_bell(text.len() * count <= MAX_LINE).map(|()| text.repeat(count))
}
