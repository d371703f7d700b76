//! Where a movement leads. The same motions move the cursor, and say how much to kill or change.

use super::LineBuffer;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Motion {
    Start,
    FirstPrint,
    End,
    Left,
    Right,
    /// To the grapheme whose number is the count.
    Column,
    WordBack(Word),
    /// To the start of the next word.
    WordNext(Word),
    /// To just after the end of a word.
    WordPast(Word),
    /// To the last grapheme of a word.
    WordLast(Word),
    /// To the partner of the next bracket.
    Bracket,
    Find(Find, char),
}

/// What counts as a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Word {
    /// Letters and digits.
    Emacs,
    /// Letters, digits and `_`; or a run of other marks.
    Vi,
    /// All but white space.
    Big,
}

/// How to look for a character.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Find {
    pub(super) forward: bool,
    pub(super) stops_short: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Gap,
    Letter,
    Mark,
}

impl Word {
    fn class(self, grapheme: &str) -> Class {
        match (self, grapheme.chars().next().unwrap_or(' ')) {
            (_, c) if c.is_whitespace() => Class::Gap,
            (_, c) if c.is_alphanumeric() => Class::Letter,
            (Self::Big, _) | (Self::Vi, '_') => Class::Letter,
            (Self::Vi, _) => Class::Mark,
            (Self::Emacs, _) => Class::Gap,
        }
    }

    fn skip_gap(self, line: &LineBuffer, from: usize) -> usize {
        line.skip(from, |it| self.class(it) == Class::Gap)
    }

    /// The end of the word or gap that starts at `from`.
    fn end_of_run(self, line: &LineBuffer, from: usize) -> usize {
        let class = self.class(&line.text()[from..]);
        line.skip(from, |it| self.class(it) == class)
    }

    /// The start of the word or gap that ends at `from`.
    fn start_of_run(self, line: &LineBuffer, from: usize) -> usize {
        let class = self.class(&line.text()[line.previous(from)..]);
        line.skip_back(from, |it| self.class(it) == class)
    }

    pub(super) fn past(self, line: &LineBuffer, from: usize) -> usize {
        self.end_of_run(line, self.skip_gap(line, from))
    }

    pub(super) fn back(self, line: &LineBuffer, from: usize) -> usize {
        self.start_of_run(line, line.skip_back(from, |it| self.class(it) == Class::Gap))
    }

    /// The word or gap under the cursor; `around` adds the gap after a word, or else the one before.
    pub(super) fn object(self, line: &LineBuffer, around: bool) -> Range<usize> {
        let at = line.cursor();
        let (start, end) = (self.start_of_run(line, line.next(at)), self.end_of_run(line, at));
        match self.skip_gap(line, end) {
            _ if !around => start..end,
            _ if self.class(&line.text()[at..]) == Class::Gap => start..self.past(line, end),
            after if after > end => start..after,
            _ => line.skip_back(start, |it| self.class(it) == Class::Gap)..end,
        }
    }
}

impl Motion {
    /// Where `count` such moves lead from the cursor, unless what they look for is not there.
    pub(super) fn target(self, line: &LineBuffer, count: usize) -> Option<usize> {
        let repeat = |from: usize, step: &dyn Fn(usize) -> usize| {
            std::iter::successors(Some(from), |&at| Some(step(at)).filter(|&next| next != at))
                .take(count + 1)
                .last()
        };
        let cursor = line.cursor();
        match self {
            Self::Start => Some(0),
            Self::FirstPrint => Some(Word::Big.skip_gap(line, 0)),
            Self::End => Some(line.text().len()),
            Self::Left => repeat(cursor, &|at| line.previous(at)),
            Self::Right => repeat(cursor, &|at| line.next(at)),
            Self::Column => line.ahead(0).take(count).last().map(|(at, _)| at),
            Self::WordBack(word) => repeat(cursor, &|at| word.back(line, at)),
            Self::WordPast(word) => repeat(cursor, &|at| word.past(line, at)),
            Self::WordNext(word) => {
                repeat(cursor, &|at| word.skip_gap(line, word.end_of_run(line, at)))
            }
            Self::WordLast(word) => {
                repeat(line.next(cursor), &|at| word.past(line, at)).map(|end| line.previous(end))
            }
            Self::Bracket => partner(line),
            Self::Find(Find { forward, stops_short }, wanted) => {
                let is_wanted = |(_, it): &(usize, &str)| it.starts_with(wanted);
                if forward {
                    let (at, _) = line.ahead(cursor).skip(1).filter(is_wanted).nth(count - 1)?;
                    Some(if stops_short { line.previous(at) } else { at })
                } else {
                    let (at, _) = line.behind(cursor).filter(is_wanted).nth(count - 1)?;
                    Some(if stops_short { line.next(at) } else { at })
                }
            }
        }
    }

    /// The text that `count` such moves pass over.
    pub(super) fn span(self, line: &LineBuffer, count: usize) -> Option<Range<usize>> {
        let (cursor, target) = (line.cursor(), self.target(line, count)?);
        let (start, end) = (cursor.min(target), cursor.max(target));
        let takes_last = matches!(
            self,
            Self::WordLast(_) | Self::Bracket | Self::Find(Find { forward: true, .. }, _)
        );
        Some(start..if takes_last { line.next(end) } else { end })
    }
}

fn partner(line: &LineBuffer) -> Option<usize> {
    const BRACKETS: [&str; 6] = ["(", ")", "[", "]", "{", "}"];
    let (at, kind) = line
        .ahead(line.cursor())
        .find_map(|(at, it)| Some((at, BRACKETS.iter().position(|&bracket| bracket == it)?)))?;
    let mut depth = 0;
    let closes = |&(_, it): &(usize, &str)| {
        depth += i32::from(it == BRACKETS[kind]) - i32::from(it == BRACKETS[kind ^ 1]);
        depth == 0
    };
    let found =
        if kind % 2 == 0 { line.ahead(at).find(closes) } else { line.behind(at + 1).find(closes) };
    found.map(|(at, _)| at)
}
