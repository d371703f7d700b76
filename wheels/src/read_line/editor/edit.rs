//! Moving, typing, and changes in place.

use super::super::command::Case;
use super::super::motion::{Find, Motion, Word};
use super::{Editor, Effect, Step, Trace, or_bell};

impl Editor {
    /// Moves the cursor, or gives a waiting vi operator its text.
    pub(super) fn go(&mut self, motion: Motion, count: usize) -> Step {
        if let Some((operator, times)) = self.line.vi.operator.take() {
            return self.operate_over(operator, motion, count * times);
        }
        let buffer = &mut self.line.buffer;
        buffer.set_cursor(motion.target(buffer, count).ok_or(Effect::Bell)?);
        Ok(())
    }

    pub(super) fn repeat_find(&mut self, reversed: bool, count: usize) -> Step {
        let Some((find, c)) = self.line.last_find else {
            self.abandon();
            return Err(Effect::Bell);
        };
        let motion = Motion::Find(Find { forward: find.forward != reversed, ..find }, c);
        // One that stopped short must not find the same again.
        let is_stuck = motion.target(&self.line.buffer, 1) == Some(self.line.buffer.cursor());
        self.go(motion, count.max(1 + usize::from(is_stuck)))
    }

    pub(super) fn type_in(&mut self, c: char, count: usize) -> Step {
        self.line.trace = Trace::Typed;
        let (buffer, text) = (&mut self.line.buffer, c.to_string().repeat(count));
        let covered = if self.line.vi.overwrites { count } else { 0 };
        let span = Motion::Right.span(buffer, covered).ok_or(Effect::Bell)?;
        or_bell(buffer.replace(span, &text))
    }

    pub(super) fn delete(&mut self, motion: Motion, count: usize) -> Step {
        let buffer = &mut self.line.buffer;
        let span = motion.span(buffer, count).filter(|span| !span.is_empty());
        or_bell(span.is_some_and(|span| buffer.replace(span, "")))
    }

    pub(super) fn delete_space(&mut self) -> Step {
        let (buffer, is_space) = (&mut self.line.buffer, |it: &str| it == " " || it == "\t");
        let at = buffer.cursor();
        or_bell(buffer.replace(buffer.skip_back(at, is_space)..buffer.skip(at, is_space), ""))
    }

    /// Drags the grapheme before the cursor forward. At the end, swaps the last two.
    pub(super) fn transpose_chars(&mut self, count: usize) -> Step {
        let buffer = &mut self.line.buffer;
        let middle = buffer.cursor().min(buffer.previous(buffer.text().len()));
        let end = Motion::Right.target(buffer, count).filter(|_| middle > 0).ok_or(Effect::Bell)?;
        let (start, text) = (buffer.previous(middle), buffer.text());
        let swapped = [&text[middle..end], &text[start..middle]].concat();
        or_bell(buffer.replace(start..end, &swapped))
    }

    pub(super) fn transpose_words(&mut self) -> Step {
        let (buffer, word) = (&mut self.line.buffer, Word::Emacs);
        let second = word.back(buffer, word.past(buffer, buffer.cursor()));
        let first = word.back(buffer, second);
        let (gap, end, text) = (word.past(buffer, first), word.past(buffer, second), buffer.text());
        or_bell(gap <= second)?;
        let swapped = [&text[second..end], &text[gap..second], &text[first..gap]].concat();
        or_bell(buffer.replace(first..end, &swapped))
    }

    pub(super) fn recase(&mut self, case: Case, count: usize) -> Step {
        let buffer = &mut self.line.buffer;
        let span = Motion::WordPast(Word::Emacs).span(buffer, count).ok_or(Effect::Bell)?;
        let text = match case {
            Case::Upper => buffer.text()[span.clone()].to_uppercase(),
            Case::Lower => buffer.text()[span.clone()].to_lowercase(),
            Case::Capital => {
                let mut is_inside = false;
                let graphemes = buffer.ahead(span.start).take_while(|&(at, _)| at < span.end);
                let recase = |(_, it): (usize, &str)| {
                    let is_letter = it.starts_with(char::is_alphanumeric);
                    let was_inside = std::mem::replace(&mut is_inside, is_letter);
                    if was_inside { it.to_lowercase() } else { it.to_uppercase() }
                };
                graphemes.map(recase).collect()
            }
        };
        or_bell(buffer.replace(span, &text))
    }
}
