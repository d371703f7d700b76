//! The kill ring and the mark.

use super::{Editor, Effect, Step, Trace, or_bell};
use std::collections::VecDeque;
use std::ops::Range;

const RING_SIZE: usize = 32;

/// What was killed, newest first.
pub(super) type KillRing = VecDeque<String>;

impl Editor {
    /// Kills that follow each other make one entry.
    pub(super) fn kill(&mut self, span: Range<usize>) -> Step {
        let (line, follows_kill) = (&self.line, self.line.previous == Trace::Killed);
        let text = &line.buffer.text()[span.clone()];
        match self.kills.front_mut().filter(|_| follows_kill && !line.is_hidden) {
            Some(newest) if span.start < line.buffer.cursor() => newest.insert_str(0, text),
            Some(newest) => newest.push_str(text),
            None => self.copy(span.clone())?,
        }
        if follows_kill || !span.is_empty() {
            self.line.trace = Trace::Killed;
        }
        or_bell(self.line.buffer.replace(span, ""))
    }

    pub(super) fn copy(&mut self, span: Range<usize>) -> Step {
        if !span.is_empty() && !self.line.is_hidden {
            self.kills.push_front(self.line.buffer.text()[span].into());
            self.kills.truncate(RING_SIZE);
        }
        Ok(())
    }

    pub(super) fn yank(&mut self) -> Step {
        self.yank_from(self.line.buffer.cursor(), 0)
    }

    pub(super) fn yank_pop(&mut self) -> Step {
        let Trace::Yanked { start, age } = self.line.previous else { return Err(Effect::Bell) };
        self.yank_from(start, (age + 1) % self.kills.len())
    }

    fn yank_from(&mut self, start: usize, age: usize) -> Step {
        let (buffer, text) = (&mut self.line.buffer, self.kills.get(age).ok_or(Effect::Bell)?);
        or_bell(buffer.replace(start..buffer.cursor(), text))?;
        self.line.trace = Trace::Yanked { start, age };
        Ok(())
    }

    /// Inserts the last word of the last line, and when repeated, of the line before.
    pub(super) fn yank_last_arg(&mut self) -> Step {
        let buffer = &mut self.line.buffer;
        let (start, age) = match self.line.previous {
            Trace::YankedArg { start, age } => (start, age + 1),
            _ => (buffer.cursor(), 0),
        };
        self.line.trace = Trace::YankedArg { start, age };
        let word = self.history.lines().nth_back(age).and_then(|it| it.split_whitespace().last());
        or_bell(word.is_some_and(|word| buffer.replace(start..buffer.cursor(), word)))
    }

    pub(super) fn set_mark(&mut self) -> Step {
        self.line.mark = self.line.buffer.cursor();
        Ok(())
    }

    pub(super) fn swap_mark(&mut self) -> Step {
        let mark = std::mem::replace(&mut self.line.mark, self.line.buffer.cursor());
        self.line.buffer.set_cursor(mark);
        Ok(())
    }

    pub(super) fn region(&self) -> Range<usize> {
        let buffer = &self.line.buffer;
        let (mark, cursor) = (buffer.boundary(self.line.mark), buffer.cursor());
        mark.min(cursor)..mark.max(cursor)
    }
}
