//! Lines, and the prompts between them.

use crate::{Filter, FilterError, Input, Item, Lines};

/// Text lines, and also an unfinished line that ends like a prompt. It writes lines.
///
/// Only the last thing that has arrived can be a prompt, since whoever prints one then waits. A read
/// that happens to stop after the same characters looks no different, so be specific.
///
/// ```
/// use lenore_filters::{Decoder, Prompts};
///
/// let mut decoder = Decoder::new(Prompts::ending_in(["name? "]));
/// decoder.feed("hello\nyour name? ");
///
/// let mut said = Vec::new();
/// decoder.for_each(|record| said.push(format!("{record:?}")))?;
/// assert_eq!(said, [r#"Line("hello")"#, r#"Prompt("your name? ")"#]);
/// # Ok::<(), lenore_filters::FilterError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Prompts {
    lines: Lines,
    endings: Vec<String>,
}

/// A record of [`Prompts`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Said<'a> {
    /// A line, without its ending.
    Line(&'a str),
    /// All that came after the last line.
    Prompt(&'a str),
}

impl Prompts {
    /// A prompt ends in one of `endings`. An empty one makes every unfinished line a prompt.
    pub fn ending_in(endings: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { lines: Lines::default(), endings: endings.into_iter().map(Into::into).collect() }
    }
}

impl Filter for Prompts {
    type Record<'a> = Said<'a>;

    fn get<'a>(&mut self, input: Input<'a, '_>) -> Result<(usize, Option<Said<'a>>), FilterError> {
        let unread = input.bytes.len();
        let is_waiting = !input.bytes.ends_with(b"\n")
            && self.endings.iter().any(|ending| input.bytes.ends_with(ending.as_bytes()));
        let (used, text) = self.lines.get(Input { ended: input.ended || is_waiting, ..input })?;
        Ok((used, text.map(if is_waiting && used == unread { Said::Prompt } else { Said::Line })))
    }

    fn put(&mut self, item: Item<'_>, output: &mut Vec<u8>) -> Result<(), FilterError> {
        self.lines.put(item, output)
    }

    fn forget_unread(&mut self) {
        self.lines.forget_unread();
    }
}
