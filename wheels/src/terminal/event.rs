//! What a terminal reports.

use std::fmt;
use std::ops::BitOr;

/// Something that happened at a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TerminalEvent {
    /// A key was pressed.
    Key(Key),
    /// The mouse was used.
    Mouse(Mouse),
    /// Text was pasted. Its lines end in LF, and more than 1 MiB comes in several events.
    Paste(String),
    /// The terminal has a new size.
    Resize(TerminalSize),
}

/// A terminal's size in cells. One that does not know its size counts as 80 by 24.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TerminalSize {
    /// The width.
    pub columns: u16,
    /// The height.
    pub rows: u16,
}

/// A key, with the modifiers that were held.
///
/// A capital comes as that character, without `SHIFT`. Most terminals send the same for Ctrl-I as for
/// Tab, for Ctrl-M as for Enter, and for Ctrl-\[ as for Esc.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    /// Which key it is.
    pub code: KeyCode,
    /// What was held with it.
    pub modifiers: Modifiers,
}

impl Key {
    /// A key with modifiers.
    pub const fn new(code: KeyCode, modifiers: Modifiers) -> Self {
        Self { code, modifiers }
    }

    /// Ctrl and a character. Letters are lower case.
    pub const fn ctrl(character: char) -> Self {
        Self::new(KeyCode::Char(character), Modifiers::CTRL)
    }

    /// Alt and a character.
    pub const fn alt(character: char) -> Self {
        Self::new(KeyCode::Char(character), Modifiers::ALT)
    }

    /// The character that it types, unless Ctrl or Alt was held. It is never a control character.
    pub fn text(self) -> Option<char> {
        match self.code {
            KeyCode::Char(character) if self.modifiers == Modifiers::NONE => Some(character),
            _ => None,
        }
    }
}

impl From<KeyCode> for Key {
    fn from(code: KeyCode) -> Self {
        Self::new(code, Modifiers::NONE)
    }
}

impl From<char> for Key {
    fn from(character: char) -> Self {
        KeyCode::Char(character).into()
    }
}

/// Such as `Ctrl-Alt-x` or `Shift-F5`.
impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.modifiers.names().try_for_each(|name| write!(f, "{name}-"))?;
        match self.code {
            KeyCode::Char(' ') => f.write_str("Space"),
            KeyCode::Char(character) => write!(f, "{character}"),
            KeyCode::F(number) => write!(f, "F{number}"),
            named => write!(f, "{named:?}"),
        }
    }
}

/// A key on the keyboard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum KeyCode {
    Char(char),
    Enter,
    Tab,
    Backspace,
    Esc,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    PageUp,
    PageDown,
    Insert,
    Delete,
    /// A function key, from 1 to 20.
    F(u8),
}

/// A set of modifier keys. Combine them with `|`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Modifiers(u8);

impl Modifiers {
    /// None of them.
    pub const NONE: Self = Self(0);
    /// Shift.
    pub const SHIFT: Self = Self(1);
    /// Alt, Option or Meta.
    pub const ALT: Self = Self(2);
    /// Control.
    pub const CTRL: Self = Self(4);

    /// Whether all of `modifiers` are held.
    pub const fn has(self, modifiers: Self) -> bool {
        self.0 & modifiers.0 == modifiers.0
    }

    /// From xterm's bits, which are ours, and a fourth for Meta.
    pub(super) const fn from_xterm(bits: u32) -> Self {
        Self((bits & 7 | (bits & 8) >> 2) as u8)
    }

    fn names(self) -> impl Iterator<Item = &'static str> {
        let all = [(Self::CTRL, "Ctrl"), (Self::ALT, "Alt"), (Self::SHIFT, "Shift")];
        all.into_iter().filter(move |(one, _)| self.has(*one)).map(|(_, name)| name)
    }
}

impl BitOr for Modifiers {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl fmt::Debug for Modifiers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.names()).finish()
    }
}

/// A use of the mouse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mouse {
    /// What was done.
    pub action: MouseAction,
    /// Counted from 0, at the left.
    pub column: u16,
    /// Counted from 0, at the top.
    pub row: u16,
    /// What was held meanwhile.
    pub modifiers: Modifiers,
}

/// What was done with the mouse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum MouseAction {
    Press(MouseButton),
    Release(MouseButton),
    Drag(MouseButton),
    ScrollUp,
    ScrollDown,
    ScrollLeft,
    ScrollRight,
}

/// A button of the mouse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum MouseButton {
    Left,
    Middle,
    Right,
}
