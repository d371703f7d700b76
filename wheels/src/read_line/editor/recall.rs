//! Going through the history, and searching it as the user types.

use super::super::command::{Command, Recall, Vi, Way};
use super::super::keymap::Keymap;
use super::super::motion::Motion;
use super::super::render::defuse;
use super::super::{LineBuffer, notation};
use super::{Editor, Effect, Step, or_bell};
use crate::terminal::Key;
use std::collections::HashMap;

/// The number of the line that is not in the history yet.
const NEW: usize = usize::MAX;

/// Which line is being edited. Edits to the others are kept until one is accepted.
pub(super) struct Browsing {
    number: usize,
    left: HashMap<usize, LineBuffer>,
}

impl Default for Browsing {
    fn default() -> Self {
        Self { number: NEW, left: HashMap::new() }
    }
}

pub(super) struct Search {
    text: String,
    way: Way,
    has_failed: bool,
    /// The line and the cursor from before the search.
    origin: (usize, usize),
}

impl Search {
    pub(super) fn prompt(&self) -> String {
        let failed = if self.has_failed { "failed " } else { "" };
        let way = if self.way == Way::Older { "reverse-" } else { "" };
        format!("({failed}{way}i-search)`{}': ", defuse(&self.text, &[]))
    }
}

impl Editor {
    /// The lines beyond the present one, the nearest first, each with its number.
    fn lines_beyond(&self, way: Way) -> impl Iterator<Item = (usize, &str)> {
        let (Browsing { number: present, left }, kept) =
            (&self.line.browsing, self.history.numbers());
        let numbers: Box<dyn Iterator<Item = usize>> = match way {
            Way::Older => Box::new(kept.rev().filter(move |number| number < present)),
            Way::Newer => Box::new(kept.chain([NEW]).filter(move |number| number > present)),
        };
        numbers.filter_map(|number| {
            Some((number, left.get(&number).map(LineBuffer::text).or(self.history.get(number))?))
        })
    }

    fn visit(&mut self, number: usize, cursor: usize) {
        let Browsing { number: present, left } = &mut self.line.browsing;
        if number != *present {
            let fresh = || LineBuffer::new(self.history.get(number).unwrap_or_default());
            let buffer = left.remove(&number).unwrap_or_else(fresh);
            left.insert(*present, std::mem::replace(&mut self.line.buffer, buffer));
            *present = number;
        }
        self.line.buffer.set_cursor(cursor);
        self.line.buffer.begin_step();
    }

    pub(super) fn recall(&mut self, which: Recall, way: Way, count: usize) -> Step {
        let (text, at) = (self.line.buffer.text(), self.line.buffer.cursor());
        let qualifies = |(_, line): &(usize, &str)| match which {
            Recall::Nearest | Recall::Furthest => true,
            Recall::SameStart => line.starts_with(&text[..at]) && *line != text,
            Recall::SameSearch => line.contains(&self.last_search),
        };
        let count = if which == Recall::Furthest { usize::MAX } else { count };
        let found = self.lines_beyond(way).filter(qualifies).take(count).last();
        let cursor = match which {
            Recall::SameStart => at,
            _ if self.keymap() == Keymap::ViCommand => 0,
            _ => usize::MAX,
        };
        self.visit(found.ok_or(Effect::Bell)?.0, cursor);
        Ok(())
    }

    pub(super) fn begin_search(&mut self, way: Way) -> Step {
        let origin = (self.line.browsing.number, self.line.buffer.cursor());
        self.line.search = Some(Search { text: String::new(), way, has_failed: false, origin });
        Ok(())
    }

    pub(super) fn end_search(&mut self) {
        if let Some(search) = self.line.search.take().filter(|search| !search.text.is_empty()) {
            self.last_search = search.text;
        }
    }

    /// Takes the commands that mean something else during a search. Any other ends it.
    pub(super) fn steer_search(&mut self, command: Command, key: Key) -> Option<Step> {
        let search = self.line.search.as_mut()?;
        let (number, cursor) = search.origin;
        Some(match command {
            Command::SelfInsert => self.extend_search(&notation::literal(key)?.to_string()),
            Command::Search(way) => {
                let is_resumed = search.text.is_empty();
                search.way = way;
                if is_resumed {
                    search.text.clone_from(&self.last_search);
                }
                self.seek(!is_resumed)
            }
            Command::Delete(Motion::Left) => {
                let text = LineBuffer::new(&search.text);
                search.text.truncate(text.previous(text.cursor()));
                self.visit(number, cursor);
                self.seek(false)
            }
            Command::Cancel => {
                self.line.search = None;
                self.visit(number, cursor);
                Ok(())
            }
            Command::PrefixMeta => {
                self.end_search();
                Ok(())
            }
            Command::Vi(Vi::CommandMode) if self.line.vi.is_commanding => {
                self.end_search();
                Ok(())
            }
            _ => {
                self.end_search();
                return None;
            }
        })
    }

    pub(super) fn extend_search(&mut self, text: &str) -> Step {
        self.line.search.iter_mut().for_each(|search| search.text += text);
        self.seek(false)
    }

    /// Goes to the nearest match, which may be the one at the cursor unless it `moves_on`.
    fn seek(&mut self, moves_on: bool) -> Step {
        let Some(Search { text: wanted, way, .. }) = &self.line.search else { return Ok(()) };
        let (present, cursor) = (self.line.buffer.text(), self.line.buffer.cursor());
        let find = |line: &str, is_allowed: &dyn Fn(usize) -> bool| match way {
            Way::Older => line.rmatch_indices(wanted).map(|it| it.0).find(|&at| is_allowed(at)),
            Way::Newer => line.match_indices(wanted).map(|it| it.0).find(|&at| is_allowed(at)),
        };
        let is_ahead =
            |at| if at == cursor { !moves_on } else { (at < cursor) == (*way == Way::Older) };
        let here = find(present, &is_ahead).map(|at| (self.line.browsing.number, at));
        let found = here.or_else(|| {
            let mut others = self.lines_beyond(*way).filter(|(_, line)| *line != present);
            others.find_map(|(number, line)| Some((number, find(line, &|_| true)?)))
        });
        self.line.search.iter_mut().for_each(|search| search.has_failed = found.is_none());
        or_bell(found.map(|(number, cursor)| self.visit(number, cursor)).is_some())
    }
}
