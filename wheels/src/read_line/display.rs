//! The line on a terminal, and the output that has to get past it.

use super::editor::Editor;
use super::render::Renderer;
use super::{PutMode, Typed};
use crate::Pace;
use crate::terminal::{Modes, Terminal, TerminalSize};
use std::mem::take;
use std::rc::Rc;

/// More output than this is not held back for a line, and makes its producers wait.
const HIGH_MARK: usize = 256 << 10;

pub(super) struct Display {
    pub(super) terminal: Rc<Terminal>,
    pub(super) renderer: Renderer,
    /// Whether a key was pressed within the time of [`PutMode::Idle`].
    pub(super) is_typing: bool,
    held: String,
    pub(super) pace: Pace,
    is_high: bool,
}

/// Unless a line is wanted, Ctrl-C sends its signal as usual.
pub(super) fn modes(is_asking: bool) -> Modes {
    Modes { paste: true, capture_interrupt: is_asking, ..Modes::default() }
}

impl Display {
    pub(super) fn new(terminal: Rc<Terminal>) -> Self {
        let size = terminal.size();
        Self {
            terminal,
            renderer: Renderer::new(size.columns.into(), size.rows.into()),
            is_typing: false,
            held: String::new(),
            pace: Pace::new(std::time::Duration::MAX),
            is_high: false,
        }
    }

    pub(super) fn set_asking(&mut self, is_asking: bool) {
        if self.terminal.modes() != modes(is_asking) {
            self.terminal.set_modes(modes(is_asking));
        }
        self.terminal.set_paused(!is_asking);
        self.terminal.port().set_holding(is_asking);
        self.terminal.request_draw();
    }

    pub(super) fn put(&mut self, lines: &str, editor: &Editor) {
        self.held += lines;
        self.update(editor);
    }

    /// Prints the output whose time has come, and has the line drawn at the end of the turn.
    pub(super) fn update(&mut self, editor: &Editor) {
        let waits = match editor.options.put_mode {
            PutMode::AtOnce => false,
            PutMode::AfterLine => true,
            PutMode::Idle(_) => self.is_typing,
        };
        if !waits || editor.line.buffer.text().is_empty() || self.held.len() > HIGH_MARK {
            self.release();
        }
        self.send();
        self.set_high(self.is_high || self.terminal.queued() > HIGH_MARK);
        self.terminal.request_draw();
    }

    /// All earlier output has gone. There is an `editor` if a line is wanted.
    pub(super) fn draw(&mut self, editor: Option<&Editor>) {
        editor.inspect(|editor| self.renderer.draw(&editor.view()));
        self.send();
        self.set_high(false);
    }

    pub(super) fn resize(&mut self, size: TerminalSize) {
        self.renderer.resize(size.columns.into(), size.rows.into());
    }

    /// Leaves the line on the screen, with a mark if it was given up.
    pub(super) fn end_line(&mut self, editor: &Editor, input: &Typed) {
        let mut view = editor.view();
        let marked = match input {
            Typed::Interrupt => format!("{}^C", view.text),
            Typed::Cancel => format!("{}^G", view.text),
            Typed::Line(_) | Typed::End => view.text.into(),
        };
        view.text = &marked;
        self.renderer.finish(&view);
        self.is_typing = false;
        self.release();
        self.send();
    }

    /// A line that was begun stays on the screen, and a bare prompt goes.
    pub(super) fn close(&mut self, editor: &Editor) {
        if editor.line.buffer.text().is_empty() {
            self.renderer.erase();
        } else {
            self.renderer.finish(&editor.view());
        }
        self.release();
        self.send();
        self.set_high(false);
        self.terminal.close();
    }

    fn release(&mut self) {
        if !self.held.is_empty() {
            self.renderer.print(&take(&mut self.held));
        }
    }

    fn send(&mut self) {
        if !self.renderer.output.is_empty() {
            self.terminal.write(take(&mut self.renderer.output).as_bytes());
        }
    }

    fn set_high(&mut self, is_high: bool) {
        if std::mem::replace(&mut self.is_high, is_high) != is_high {
            self.pace.set_shut(is_high);
        }
    }
}
