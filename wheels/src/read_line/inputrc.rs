//! Reading GNU Readline's init file. It is shared with other programs, so a line that means nothing
//! here is skipped.

use super::history::name_file;
use super::keymap::{Binding, Bindings, Keymap};
use super::{EditMode, ReadLineOptions, notation};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fmt, fs, io};

/// A file may include itself.
const MAX_INCLUDES: usize = 16;

/// Why a key could not be bound, or a line of an inputrc was skipped.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BindError {
    /// This spells no key.
    Keys(String),
    /// No command or function has this name.
    Command(String),
    /// This line is no binding, setting or directive that is known here.
    Line(String),
    /// A file could not be included, for this reason.
    Include(String),
}

impl fmt::Display for BindError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Keys(keys) => write!(f, "{keys:?} spells no key"),
            Self::Command(name) => write!(f, "no command or function is named {name:?}"),
            Self::Line(line) => write!(f, "{line:?} is not understood"),
            Self::Include(why) => write!(f, "cannot include {why}"),
        }
    }
}

impl std::error::Error for BindError {}

/// The lines that were skipped, each with its number.
pub(super) type Skipped = Vec<(usize, BindError)>;

/// The user's own file.
pub(super) fn usual_path() -> Option<PathBuf> {
    let named = env::var_os("INPUTRC").filter(|path| !path.is_empty());
    named.map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".inputrc")))
}

pub(super) fn read(path: &Path) -> io::Result<String> {
    let bytes = fs::read(path).map_err(|error| name_file(path, error))?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

pub(super) fn apply(
    text: &str,
    application: &str,
    bindings: &mut Bindings,
    options: &mut ReadLineOptions,
) -> Skipped {
    let keymap = options.mode.first_keymap();
    Reader { application, bindings, options, keymap, includes: 0 }.file(text)
}

impl EditMode {
    pub(super) fn first_keymap(self) -> Keymap {
        match self {
            Self::Emacs => Keymap::Emacs,
            Self::Vi => Keymap::ViInsert,
        }
    }

    fn named(name: &str) -> Option<Self> {
        [("emacs", Self::Emacs), ("vi", Self::Vi)].iter().find(|it| it.0 == name).map(|it| it.1)
    }
}

struct Reader<'a> {
    application: &'a str,
    bindings: &'a mut Bindings,
    options: &'a mut ReadLineOptions,
    keymap: Keymap,
    includes: usize,
}

impl Reader<'_> {
    fn file(&mut self, text: &str) -> Skipped {
        let (mut conditions, mut skipped) = (Vec::new(), Skipped::new());
        // Bindings for a keymap that is unknown here must not land in another.
        let mut knows_keymap = true;
        for (line, number) in text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..) {
            let (first, rest) = first_word(line);
            let puzzled = || BindError::Line(line.into());
            let result = match &*first.to_ascii_lowercase() {
                _ if line.is_empty() || line.starts_with('#') => Ok(()),
                "$if" => {
                    conditions.push(self.holds(rest));
                    Ok(())
                }
                "$else" => conditions.last_mut().map(|it| *it = !*it).ok_or_else(puzzled),
                "$endif" => conditions.pop().map(drop).ok_or_else(puzzled),
                _ if conditions.contains(&false) => Ok(()),
                "$include" => self.include(rest),
                "set" => {
                    let (name, value) = first_word(rest);
                    let name = name.to_ascii_lowercase();
                    let set = self.set(&name, &first_word(value).0.to_ascii_lowercase());
                    if matches!(&*name, "keymap" | "editing-mode") {
                        knows_keymap = set.is_some();
                    }
                    set.ok_or_else(puzzled)
                }
                _ if knows_keymap => self.bind(line),
                _ => Err(puzzled()),
            };
            skipped.extend(result.err().map(|error| (number, error)));
        }
        skipped
    }

    fn holds(&self, test: &str) -> bool {
        let test = test.to_ascii_lowercase();
        match test
            .split_once('=')
            .map(|(name, value)| (name.trim(), value.trim_matches(['=', ' '])))
        {
            Some(("mode" | "editing-mode", mode)) => {
                EditMode::named(mode) == Some(self.options.mode)
            }
            Some(("term", name)) => env::var("TERM")
                .is_ok_and(|term| term == name || term.split('-').next() == Some(name)),
            Some(_) => false,
            None => first_word(&test).0.eq_ignore_ascii_case(self.application),
        }
    }

    fn include(&mut self, path: &str) -> Result<(), BindError> {
        self.includes += 1;
        if self.includes > MAX_INCLUDES {
            return Err(BindError::Include(format!("more than {MAX_INCLUDES} files")));
        }
        let at_home = path.strip_prefix("~/").and_then(|rest| Some(env::home_dir()?.join(rest)));
        let text = read(&at_home.unwrap_or(path.into()));
        self.file(&text.map_err(|error| BindError::Include(error.to_string()))?);
        Ok(())
    }

    fn set(&mut self, name: &str, value: &str) -> Option<()> {
        match (name, value) {
            ("editing-mode", _) => {
                self.options.mode = EditMode::named(value)?;
                self.keymap = self.options.mode.first_keymap();
            }
            ("keymap", "emacs" | "emacs-standard") => self.keymap = Keymap::Emacs,
            ("keymap", "vi-insert") => self.keymap = Keymap::ViInsert,
            ("keymap", "vi" | "vi-move" | "vi-command") => self.keymap = Keymap::ViCommand,
            ("bell-style", _) => self.options.bell = matches!(value, "audible" | "on"),
            ("show-all-if-ambiguous", _) => {
                self.options.lists_at_once = matches!(value, "" | "on" | "1");
            }
            ("keyseq-timeout", _) => {
                self.options.sequence_timeout = Duration::from_millis(value.parse().ok()?);
            }
            _ => return None,
        }
        Some(())
    }

    fn bind(&mut self, line: &str) -> Result<(), BindError> {
        let puzzled = || BindError::Line(line.into());
        let (spelling, keys, rest) = match quoted(line) {
            Some((keys, rest)) => (keys, notation::sequence(keys), rest.trim().strip_prefix(':')),
            None => {
                let (name, rest) = line.split_once(':').ok_or_else(puzzled)?;
                (name, notation::named(name.trim()), Some(rest))
            }
        };
        let keys = keys.filter(|keys| !keys.is_empty()).ok_or(BindError::Keys(spelling.into()))?;
        let rest = rest.ok_or_else(puzzled)?.trim();
        let name = first_word(rest).0;
        let binding = match quoted(rest) {
            Some((text, _)) => {
                Binding::Macro(notation::sequence(text).ok_or(BindError::Keys(text.into()))?)
            }
            None => self.bindings.named(name).ok_or_else(|| {
                self.bindings.wish(self.keymap, keys.clone(), name);
                BindError::Command(name.into())
            })?,
        };
        self.bindings.bind(self.keymap, keys, binding);
        Ok(())
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

/// What is in the quotes that `text` starts with, and what follows them.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let quote = text.chars().next().filter(|c| matches!(c, '"' | '\''))?;
    let mut is_escaped = false;
    text[1..].split_once(|c| {
        let closes = c == quote && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        closes
    })
}
