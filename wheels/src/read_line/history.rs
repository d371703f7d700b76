//! The lines that were typed before, and the file that keeps them.

use std::collections::VecDeque;
use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::ops::{Bound, RangeBounds};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

const PRIVATE: u32 = 0o600;

/// The lines that were typed before, oldest first.
#[derive(Clone, Debug)]
pub struct History {
    lines: VecDeque<String>,
    limit: usize,
    /// How many lines have left the front, so that a line's number never changes.
    dropped: usize,
}

impl Default for History {
    fn default() -> Self {
        Self { lines: VecDeque::new(), limit: 1000, dropped: 0 }
    }
}

impl History {
    /// Adds a line, unless it is blank or repeats the newest. Says whether it did.
    pub fn add(&mut self, line: &str) -> bool {
        let is_new = !line.trim().is_empty() && self.lines.back().is_none_or(|last| last != line);
        if is_new {
            self.lines.push_back(line.into());
            self.keep(self.limit);
        }
        is_new && self.limit > 0
    }

    /// The lines, oldest first.
    pub fn lines(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        self.lines.iter().map(String::as_str)
    }

    /// The lines that contain `text`, newest first.
    pub fn search<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        self.lines().rev().filter(move |line| line.contains(text))
    }

    /// Forgets all lines.
    pub fn clear(&mut self) {
        self.keep(0);
    }

    /// How many lines are kept: 1,000 at first.
    pub fn limit(&self) -> usize {
        self.limit
    }

    /// Keeps only so many of the newest lines, now and from now on.
    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
        self.keep(limit);
    }

    fn keep(&mut self, newest: usize) {
        self.dropped += self.lines.drain(..self.lines.len().saturating_sub(newest)).len();
    }

    /// The numbers of the lines that are kept.
    pub(super) fn numbers(&self) -> std::ops::Range<usize> {
        self.dropped..self.dropped + self.lines.len()
    }

    pub(super) fn get(&self, number: usize) -> Option<&str> {
        self.lines.get(number.checked_sub(self.dropped)?).map(String::as_str)
    }
}

/// A history in a text file that only its owner can read. Several programs can share one.
///
/// Each entry is a line, in which `\n`, `\r` and `\\` stand for LF, CR and a backslash. Every error
/// names the file.
///
/// ```no_run
/// let file = lenore_wheels::HistoryFile::new("history.txt");
/// file.append(["ls", "pwd"])?;
/// file.keep_newest(1)?;
/// assert_eq!(file.read(..)?, ["pwd"]);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct HistoryFile(PathBuf);

impl HistoryFile {
    /// Names the file, which need not exist yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// The entries in `range`, counted from 0. A missing file has none.
    pub fn read(&self, range: impl RangeBounds<usize>) -> io::Result<Vec<String>> {
        let bytes = match fs::read(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            other => other.map_err(|error| self.blame(error))?,
        };
        let range: (Bound<&usize>, Bound<&usize>) = (range.start_bound(), range.end_bound());
        let text = String::from_utf8_lossy(&bytes);
        let lines = text.trim_start_matches('\u{feff}').lines().enumerate();
        Ok(lines.filter(|(at, _)| range.contains(at)).map(|(_, line)| unescape(line)).collect())
    }

    /// Adds entries at the end.
    pub fn append(&self, lines: impl IntoIterator<Item: AsRef<str>>) -> io::Result<()> {
        self.change(|file| {
            let mut last = *b"\n";
            file.read_at(&mut last, file.metadata()?.len().saturating_sub(1))?;
            let separator = if last == *b"\n" { "" } else { "\n" };
            file.write_all((separator.to_owned() + &escape(lines)).as_bytes())
        })
    }

    /// Replaces all entries. A crash leaves the old ones or the new.
    pub fn write(&self, lines: impl IntoIterator<Item: AsRef<str>>) -> io::Result<()> {
        self.change(|_| self.replace(escape(lines).as_bytes()))
    }

    /// Cuts the file to its newest `count` entries.
    pub fn keep_newest(&self, count: usize) -> io::Result<()> {
        self.change(|file| {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            let lines = bytes.split_inclusive(|&byte| byte == b'\n');
            match lines.rev().skip(count).map(<[u8]>::len).sum() {
                0 => Ok(()),
                older => self.replace(&bytes[older..]),
            }
        })
    }

    /// Runs `action` on the file, which is private and locked by then.
    fn change(&self, action: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
        let mut options = OpenOptions::new();
        options.read(true).append(true).create(true).mode(PRIVATE);
        let attempt = || loop {
            let mut file = options.open(&self.0)?;
            let opened = file.metadata()?;
            // Such as /dev/null, which must keep its mode and its place.
            if !opened.is_file() {
                return Ok(());
            }
            file.lock()?;
            // Whoever had the lock may have replaced the file.
            if fs::metadata(&self.0)?.ino() == opened.ino() {
                file.set_permissions(Permissions::from_mode(PRIVATE))?;
                return action(&mut file);
            }
        };
        attempt().map_err(|error| self.blame(error))
    }

    fn replace(&self, bytes: &[u8]) -> io::Result<()> {
        let path = self.0.canonicalize()?;
        let draft = path.with_added_extension(format!("{}.new", std::process::id()));
        let mut file =
            OpenOptions::new().write(true).create_new(true).mode(PRIVATE).open(&draft)?;
        file.write_all(bytes)
            .and_then(|()| file.sync_data())
            .and_then(|()| fs::rename(&draft, path))
            .inspect_err(|_| drop(fs::remove_file(&draft)))
    }

    fn blame(&self, error: io::Error) -> io::Error {
        name_file(&self.0, error)
    }
}

pub(super) fn name_file(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

fn escape(lines: impl IntoIterator<Item: AsRef<str>>) -> String {
    let escape = |line: &str| line.replace('\\', r"\\").replace('\n', r"\n").replace('\r', r"\r");
    lines.into_iter().map(|line| escape(line.as_ref()) + "\n").collect()
}

fn unescape(line: &str) -> String {
    let parts = line.split(r"\\").map(|part| part.replace(r"\n", "\n").replace(r"\r", "\r"));
    parts.collect::<Vec<_>>().join(r"\")
}
