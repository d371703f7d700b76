//! What a program, or the user's inputrc, can choose.

use std::time::Duration;

/// The options of a [`ReadLine`](super::ReadLine).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReadLineOptions {
    /// Whose keys are used. Emacs's by default.
    pub mode: EditMode,
    /// When output appears while a line is being typed. By default, after 2 s without a key.
    pub put_mode: PutMode,
    /// Whether each line is added to the history. It is by default.
    pub auto_history: bool,
    /// Whether a key that can do nothing rings the terminal's bell. It does by default.
    pub bell: bool,
    /// What ends a word for completion, besides white space.
    pub word_breaks: String,
    /// Whether the first Tab lists the candidates. By default the second does.
    pub lists_at_once: bool,
    /// How long a bound key waits to become a longer sequence. 500 ms by default.
    pub sequence_timeout: Duration,
}

impl Default for ReadLineOptions {
    fn default() -> Self {
        Self {
            mode: EditMode::Emacs,
            put_mode: PutMode::Idle(Duration::from_secs(2)),
            auto_history: true,
            bell: true,
            word_breaks: "\"'`<>=;|&(".into(),
            lists_at_once: false,
            sequence_timeout: Duration::from_millis(500),
        }
    }
}

/// A family of keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditMode {
    /// Ctrl and Alt give commands.
    Emacs,
    /// Each line starts in insert mode, and Escape leads to command mode.
    Vi,
}

/// When output appears, if a line is half typed. No more than 256 KiB is ever held back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PutMode {
    /// At once, above the line.
    AtOnce,
    /// When the line has ended.
    AfterLine,
    /// When the line has ended, or no key was pressed for so long.
    Idle(Duration),
}
