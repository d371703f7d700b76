//! Completing the word before the cursor.

use super::super::LineBuffer;
use super::{Editor, Effect, Trace, or_bell};
use unicode_segmentation::UnicodeSegmentation;

/// What the user wants completed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Completion<'a> {
    /// The part of a word that is before the cursor. A candidate takes its place.
    pub word: &'a str,
    /// The whole line.
    pub line: &'a str,
    /// Where `word` starts in `line`, in bytes.
    pub offset: usize,
}

impl<'a> Completion<'a> {
    pub(in super::super) fn at_cursor(buffer: &'a LineBuffer, breaks: &str) -> Self {
        let in_word = |it: &str| !it.starts_with(|c: char| c.is_whitespace() || breaks.contains(c));
        let (line, offset) = (buffer.text(), buffer.skip_back(buffer.cursor(), in_word));
        Self { word: &line[offset..buffer.cursor()], line, offset }
    }

    /// Those of `words` that start with the word.
    pub fn among(&self, words: impl IntoIterator<Item: AsRef<str>>) -> Vec<String> {
        let fitting = words.into_iter().filter(|it| it.as_ref().starts_with(self.word));
        fitting.map(|it| it.as_ref().into()).collect()
    }
}

impl Editor {
    /// Goes on from [`Effect::Complete`]: inserts what all candidates share, or lists them.
    pub(in super::super) fn complete(
        &mut self,
        mut words: Vec<String>,
        only_lists: bool,
    ) -> Option<Effect> {
        words.sort();
        words.dedup();
        let buffer = &mut self.line.buffer;
        let start = Completion::at_cursor(buffer, &self.options.word_breaks).offset;
        let (span, after) = (start..buffer.cursor(), &buffer.text()[buffer.cursor()..]);
        match &words[..] {
            [] => Some(Effect::Bell),
            [word] if !only_lists => {
                let space = if after.is_empty() && !word.ends_with('/') { " " } else { "" };
                or_bell(buffer.replace(span, &format!("{word}{space}"))).err()
            }
            [first, .., last] if !only_lists => {
                self.line.trace = Trace::Completed;
                let pairs = first.graphemes(true).zip(last.graphemes(true));
                let shared: String = pairs.map_while(|(a, b)| (a == b).then_some(a)).collect();
                let has_grown = shared.len() > span.len() && buffer.replace(span, &shared);
                if self.options.lists_at_once {
                    Some(Effect::List(words))
                } else {
                    or_bell(has_grown).err()
                }
            }
            _ => Some(Effect::List(words)),
        }
    }
}
