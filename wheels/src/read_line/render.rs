//! Drawing the prompt and the line, as text with ANSI sequences in it.
//!
//! Wrapping is left to the terminal, so that it can copy and reflow the line as one.

use std::borrow::Cow;
use std::fmt::Write;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// What should be on the screen.
pub(super) struct View<'a> {
    pub(super) prompt: Cow<'a, str>,
    pub(super) text: &'a str,
    pub(super) cursor: usize,
}

/// What is on the screen, and the output that will bring it up to date.
pub(super) struct Renderer {
    columns: usize,
    rows: usize,
    shown: Frame,
    /// The first row that is shown of a line taller than the screen.
    top: usize,
    pub(super) output: String,
}

#[derive(Default, PartialEq, Eq)]
struct Frame {
    rows: Vec<Row>,
    cursor_row: usize,
    cursor_column: usize,
}

#[derive(Default, PartialEq, Eq)]
struct Row {
    text: String,
    width: usize,
    /// It ends in a line break, and does not wrap.
    is_broken: bool,
}

impl Renderer {
    pub(super) fn new(columns: usize, rows: usize) -> Self {
        let mut new =
            Self { columns, rows, shown: Frame::default(), top: 0, output: String::new() };
        new.resize(columns, rows);
        new
    }

    /// Takes it that the terminal has reflowed what was shown, as nearly all do, and erases that.
    pub(super) fn resize(&mut self, columns: usize, rows: usize) {
        (self.columns, self.rows) = (columns.max(2), rows.max(1));
        let (mut above, mut cells) = (0, 0);
        for row in &self.shown.rows[..self.shown.cursor_row] {
            cells += row.width;
            if row.is_broken {
                above += std::mem::take(&mut cells).div_ceil(self.columns).max(1);
            }
        }
        self.shown.cursor_row = above + (cells + self.shown.cursor_column) / self.columns;
        self.erase();
    }

    pub(super) fn draw(&mut self, view: &View) {
        let mut frame = Frame::lay_out(view, self.columns);
        let lowest = frame.rows.len().saturating_sub(self.rows).min(frame.cursor_row);
        self.top = self.top.clamp((frame.cursor_row + 1).saturating_sub(self.rows), lowest);
        frame.rows.truncate(self.top + self.rows);
        frame.rows.drain(..self.top);
        frame.cursor_row -= self.top;
        match frame.typed_since(&self.shown) {
            _ if frame == self.shown => {}
            Some(typed) => self.output += typed,
            None => {
                self.paint(&frame);
                self.go_up(frame.rows.len() - 1 - frame.cursor_row);
                if frame.cursor_column > 0 {
                    let _ = write!(self.output, "\x1b[{}C", frame.cursor_column);
                }
            }
        }
        self.shown = frame;
    }

    /// Draws all of the line for the last time, and goes on below it.
    pub(super) fn finish(&mut self, view: &View) {
        let mut frame = Frame::lay_out(view, self.columns);
        self.paint(&frame);
        if frame.rows.pop().is_some_and(|last| last.width > 0) || frame.rows.is_empty() {
            self.output += "\r\n";
        }
        self.forget();
    }

    /// Takes the line off the screen, and leaves the cursor where it began.
    pub(super) fn erase(&mut self) {
        if !self.shown.rows.is_empty() {
            self.go_up(self.shown.cursor_row);
            self.output += "\x1b[J";
        }
        self.forget();
    }

    /// Starts afresh at the cursor's row, as when another program has had the screen.
    pub(super) fn forget(&mut self) {
        self.shown = Frame::default();
    }

    pub(super) fn clear_screen(&mut self) {
        self.output += "\x1b[H\x1b[2J";
        self.forget();
    }

    /// Prints lines in place of the one being typed, which the next `draw` puts below them.
    pub(super) fn print(&mut self, lines: &str) {
        self.erase();
        self.output += &lines.replace('\n', "\r\n");
    }

    /// Prints words in columns, as many as fit on the screen.
    pub(super) fn list(&mut self, words: &[String]) {
        let shown: Vec<_> = words.iter().map(|word| defuse(word, &[])).collect();
        let width = shown.iter().map(|word| word.width()).max().unwrap_or(0) + 2;
        let across = (self.columns / width).max(1);
        let room = across * self.rows.saturating_sub(3).max(1);
        let mut text = String::new();
        for row in shown[..room.min(shown.len())].chunks(across) {
            let pad = |word: &Cow<str>| format!("{word}{}", " ".repeat(width - word.width()));
            let _ = writeln!(text, "{}", row.iter().map(pad).collect::<String>().trim_end());
        }
        if shown.len() > room {
            let _ = writeln!(text, "and {} more", shown.len() - room);
        }
        self.print(&text);
    }

    /// Writes over what is shown, and leaves the cursor on the last row.
    fn paint(&mut self, frame: &Frame) {
        self.go_up(self.shown.cursor_row);
        for (at, row) in frame.rows.iter().enumerate() {
            // After a full row, the cursor wraps only when something more is written.
            if row.width == 0 && at > 0 && !frame.rows[at - 1].is_broken {
                self.output += " \r";
            }
            self.output += &row.text;
            let is_last = at + 1 == frame.rows.len();
            // On a full row the cursor is still on the last cell, which this would erase.
            if row.width < self.columns {
                self.output += if is_last { "\x1b[J" } else { "\x1b[K" };
            }
            if row.is_broken && !is_last {
                self.output += "\r\n";
            }
        }
    }

    /// Goes to the first column of a row above.
    fn go_up(&mut self, rows: usize) {
        self.output.push('\r');
        if rows > 0 {
            let _ = write!(self.output, "\x1b[{rows}A");
        }
    }
}

impl Frame {
    fn lay_out(view: &View, columns: usize) -> Self {
        let mut frame = Self { rows: vec![Row::default()], ..Self::default() };
        let mut prompt = &*view.prompt;
        while let Some(grapheme) = prompt.graphemes(true).next() {
            let style = style_at(prompt);
            match style {
                Some(style) => frame.last().text += style,
                None if grapheme.ends_with('\n') => {
                    frame.last().is_broken = true;
                    frame.rows.push(Row::default());
                }
                None => drop(frame.add(grapheme, columns)),
            }
            prompt = &prompt[style.unwrap_or(grapheme).len()..];
        }
        let mut cursor = None;
        for (at, grapheme) in view.text.grapheme_indices(true) {
            let place = frame.add(grapheme, columns);
            cursor = cursor.or((at >= view.cursor).then_some(place));
        }
        let end = frame.make_room(1, columns);
        (frame.cursor_row, frame.cursor_column) = cursor.unwrap_or(end);
        frame
    }

    fn last(&mut self) -> &mut Row {
        self.rows.last_mut().expect("a frame is laid out from one row")
    }

    /// Adds a grapheme, and says at which row and column.
    fn add(&mut self, grapheme: &str, columns: usize) -> (usize, usize) {
        let mut first = None;
        for cell in defuse(grapheme, &[]).graphemes(true) {
            let width = cell.width();
            let place = self.make_room(width, columns);
            first.get_or_insert(place);
            self.last().text += cell;
            self.last().width += width;
        }
        first.expect("a grapheme is not empty")
    }

    fn make_room(&mut self, width: usize, columns: usize) -> (usize, usize) {
        let row = self.last();
        if row.width > 0 && row.width + width > columns {
            // Terminals differ in what they do with a wide character at the margin.
            row.text += &" ".repeat(columns.saturating_sub(row.width));
            row.width = columns;
            self.rows.push(Row::default());
        }
        (self.rows.len() - 1, self.last().width)
    }

    /// What was added at the end of `old`'s last row, if nothing else has changed.
    fn typed_since(&self, old: &Self) -> Option<&str> {
        let ((last, above), (old_last, old_above)) =
            (self.rows.split_last()?, old.rows.split_last()?);
        let is_at_end = |frame: &Self, last: &Row| {
            (frame.cursor_row, frame.cursor_column) == (above.len(), last.width)
        };
        let typed = last.text.strip_prefix(&old_last.text)?;
        // A mark that joins the last grapheme may change its width.
        let is_plain = typed.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ');
        (is_plain && above == old_above && is_at_end(self, last) && is_at_end(old, old_last))
            .then_some(typed)
    }
}

/// The sequence that `text` starts with, if it only sets colours and the like.
fn style_at(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("\x1b[")?;
    let rest = rest.trim_start_matches(|c| matches!(c, '0'..='9' | ';' | ':')).strip_prefix('m')?;
    Some(&text[..text.len() - rest.len()])
}

/// Spells out control characters, as `^[` or `\x9b`, but for those that are `allowed`.
pub(super) fn defuse<'a>(text: &'a str, allowed: &[char]) -> Cow<'a, str> {
    let is_unsafe = |c: char| c.is_control() && !allowed.contains(&c);
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut safe = String::new();
    for c in text.chars() {
        match c {
            _ if !is_unsafe(c) => safe.push(c),
            '\0'..='\x7f' => safe.extend(['^', char::from(c as u8 ^ 0x40)]),
            _ => safe += &format!("\\x{:x}", u32::from(c)),
        }
    }
    safe.into()
}
