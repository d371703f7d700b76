//! The text of a line, its cursor, and the changes that can be undone.

use std::ops::Range;
use unicode_segmentation::{GraphemeCursor, UnicodeSegmentation};

/// The most bytes that a line may have.
pub(super) const MAX_LINE: usize = 1 << 20;
/// Past this many bytes of changes, the oldest can no longer be undone.
const MAX_UNDO: usize = 16 * MAX_LINE;

/// The line that is being typed, as a function that is bound to a key sees it.
///
/// Offsets are in bytes. The cursor is always between two graphemes.
#[derive(Clone, Debug, Default)]
pub struct LineBuffer {
    text: String,
    cursor: usize,
    changes: Vec<Change>,
    undo_size: usize,
    /// Whether the next change is undone together with the last.
    in_step: bool,
}

#[derive(Clone, Debug)]
struct Change {
    inserted: Range<usize>,
    removed: String,
    cursor: usize,
    joins_previous: bool,
}

impl Change {
    fn size(&self) -> usize {
        size_of::<Self>() + self.removed.len()
    }
}

impl LineBuffer {
    pub(super) fn new(text: &str) -> Self {
        Self { text: text.into(), cursor: text.len(), ..Self::default() }
    }

    /// The whole line.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Where the cursor is.
    pub fn cursor(&self) -> usize {
        self.cursor
    }

    /// Moves the cursor to `offset`, or to the end of the grapheme or the line if that is nearer.
    pub fn set_cursor(&mut self, offset: usize) {
        self.cursor = self.boundary(offset);
    }

    /// The first place at or after `offset` where the cursor can be.
    pub(super) fn boundary(&self, offset: usize) -> usize {
        let offset = self.text.ceil_char_boundary(offset);
        let mut graphemes = GraphemeCursor::new(offset, self.text.len(), true);
        match graphemes.is_boundary(&self.text, 0) {
            Ok(true) => offset,
            _ => graphemes.next_boundary(&self.text, 0).ok().flatten().unwrap_or(self.text.len()),
        }
    }

    /// Inserts at the cursor, like [`replace`](Self::replace).
    pub fn insert(&mut self, text: &str) -> bool {
        self.replace(self.cursor..self.cursor, text)
    }

    /// Replaces the whole line, like [`replace`](Self::replace).
    pub fn set_text(&mut self, text: &str) -> bool {
        self.replace(0..self.text.len(), text)
    }

    /// Replaces `range`, and leaves the cursor after the new text. Returns false, and changes
    /// nothing, if the line would grow past 1 MiB.
    ///
    /// # Panics
    /// If `range` does not slice the line.
    pub fn replace(&mut self, range: Range<usize>, text: &str) -> bool {
        let removed = self.text[range.clone()].to_owned();
        if text.len() > removed.len() && self.text.len() - removed.len() + text.len() > MAX_LINE {
            return false;
        }
        let inserted = range.start..range.start + text.len();
        if removed != text {
            self.text.replace_range(range, text);
            let (cursor, joins_previous) = (self.cursor, self.in_step);
            self.remember(Change { inserted: inserted.clone(), removed, cursor, joins_previous });
        }
        self.set_cursor(inserted.end);
        true
    }

    fn remember(&mut self, change: Change) {
        self.in_step = true;
        self.undo_size += change.size();
        self.changes.push(change);
        if self.undo_size > MAX_UNDO {
            let oldest = self.changes.drain(..self.changes.len() / 2);
            self.undo_size -= oldest.map(|change| change.size()).sum::<usize>();
        }
    }

    /// Has the changes from here on undone apart from those before.
    pub(super) fn begin_step(&mut self) {
        self.in_step = false;
    }

    pub(super) fn has_changed_in_step(&self) -> bool {
        self.in_step
    }

    /// Takes back one step, if there is one.
    pub(super) fn undo(&mut self) -> bool {
        let had_changes = !self.changes.is_empty();
        while let Some(change) = self.changes.pop() {
            self.undo_size -= change.size();
            self.text.replace_range(change.inserted, &change.removed);
            self.set_cursor(change.cursor);
            if !change.joins_previous {
                break;
            }
        }
        self.begin_step();
        had_changes
    }

    /// The graphemes from `offset` on, each with its offset.
    pub(super) fn ahead(&self, offset: usize) -> impl Iterator<Item = (usize, &str)> {
        self.text[offset..].grapheme_indices(true).map(move |(at, it)| (offset + at, it))
    }

    /// The graphemes before `offset`, the nearest first.
    pub(super) fn behind(&self, offset: usize) -> impl Iterator<Item = (usize, &str)> {
        self.text[..offset].grapheme_indices(true).rev()
    }

    /// One grapheme on, or the end.
    pub(super) fn next(&self, offset: usize) -> usize {
        self.ahead(offset).next().map_or(offset, |(at, it)| at + it.len())
    }

    /// One grapheme back, or the start.
    pub(super) fn previous(&self, offset: usize) -> usize {
        self.behind(offset).next().map_or(0, |(at, _)| at)
    }

    /// Goes on from `offset` while the graphemes pass `test`.
    pub(super) fn skip(&self, offset: usize, test: impl Fn(&str) -> bool) -> usize {
        self.ahead(offset).find(|(_, it)| !test(it)).map_or(self.text.len(), |(at, _)| at)
    }

    /// Goes back from `offset` while the graphemes pass `test`.
    pub(super) fn skip_back(&self, offset: usize, test: impl Fn(&str) -> bool) -> usize {
        self.behind(offset).find(|(_, it)| !test(it)).map_or(0, |(at, it)| at + it.len())
    }
}
