//! What the bytes and sequences of xterm, rxvt and the Linux console mean.

use super::{Key, KeyCode, Modifiers, Mouse, MouseAction, MouseButton};
use KeyCode::*;

/// A character by itself. The C1 controls are no key.
pub(super) fn plain_key(character: char) -> Option<Key> {
    Some(match character {
        '\r' => Enter.into(),
        '\t' => Tab.into(),
        '\x1b' => Esc.into(),
        '\x7f' => Backspace.into(),
        '\0' => Key::ctrl(' '),
        '\x01'..='\x1f' => Key::ctrl(char::from(character as u8 + b'@').to_ascii_lowercase()),
        _ if character.is_control() => return None,
        _ => character.into(),
    })
}

/// The numbers in `1;5`. One that is left out is 0.
fn numbers(parameters: &[u8]) -> Option<Vec<u32>> {
    let number = |digits: &str| if digits.is_empty() { Some(0) } else { digits.parse().ok() };
    str::from_utf8(parameters).ok()?.split(';').map(number).collect()
}

fn modifiers(parameter: u32) -> Modifiers {
    Modifiers::from_xterm(parameter.saturating_sub(1))
}

/// `ESC [ parameters last`.
pub(super) fn csi_key(parameters: &[u8], last: u8) -> Option<Key> {
    let numbers = numbers(parameters)?;
    let held = modifiers(numbers.get(1).copied().unwrap_or(0));
    let (code, implied) = match (last, &numbers[..]) {
        (b'u', &[code, ..]) | (b'~', &[27, _, code]) => return coded_key(code, held),
        (b'~', &[number, ..]) => (numbered(number)?, Modifiers::NONE),
        (b'$', &[number]) => (numbered(number)?, Modifiers::SHIFT),
        (b'^', &[number]) => (numbered(number)?, Modifiers::CTRL),
        (b'@', &[number]) => (numbered(number)?, Modifiers::CTRL | Modifiers::SHIFT),
        (b'Z', _) => (Tab, Modifiers::SHIFT),
        (b'a'..=b'd', [0]) => (lettered(last.to_ascii_uppercase())?, Modifiers::SHIFT),
        (_, [0 | 1, ..]) => (lettered(last)?, Modifiers::NONE),
        _ => return None,
    };
    Some(Key::new(code, held | implied))
}

/// `ESC O parameters last`.
pub(super) fn ss3_key(parameters: &[u8], last: u8) -> Option<Key> {
    let held = modifiers(*numbers(parameters)?.last()?);
    Some(match last {
        b'M' => Key::new(Enter, held),
        b'a'..=b'd' => Key::new(lettered(last.to_ascii_uppercase())?, Modifiers::CTRL),
        // The keypad, from `*` to `9`.
        b'j'..=b'y' => Key::new(Char(char::from(last - b'@')), held),
        _ => Key::new(lettered(last)?, held),
    })
}

/// `ESC [ [ last`.
pub(super) fn console_key(last: u8) -> Option<Key> {
    matches!(last, b'A'..=b'E').then(|| F(last - b'@').into())
}

fn coded_key(code: u32, held: Modifiers) -> Option<Key> {
    let key = plain_key(char::from_u32(code)?)?;
    Some(match key.text() {
        Some(character) if held == Modifiers::SHIFT => character.to_ascii_uppercase().into(),
        _ => Key::new(key.code, key.modifiers | held),
    })
}

fn lettered(letter: u8) -> Option<KeyCode> {
    Some(match letter {
        b'A' => Up,
        b'B' => Down,
        b'C' => Right,
        b'D' => Left,
        b'F' => End,
        b'H' => Home,
        b'P'..=b'S' => F(letter - b'O'),
        _ => return None,
    })
}

fn numbered(number: u32) -> Option<KeyCode> {
    const FUNCTION_KEYS: [u32; 20] =
        [11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24, 25, 26, 28, 29, 31, 32, 33, 34];
    Some(match number {
        1 | 7 => Home,
        2 => Insert,
        3 => Delete,
        4 | 8 => End,
        5 => PageUp,
        6 => PageDown,
        _ => F(FUNCTION_KEYS.iter().zip(1..).find(|(it, _)| **it == number)?.1),
    })
}

/// `ESC [ < parameters last`.
pub(super) fn mouse(parameters: &[u8], last: u8) -> Option<Mouse> {
    use MouseAction::*;
    const MODIFIER_BITS: u32 = 0b11100;
    let [bits, column, row] = numbers(parameters)?[..] else { return None };
    let buttons = [MouseButton::Left, MouseButton::Middle, MouseButton::Right];
    let which = (bits & 3) as usize;
    let action = match (last, bits & !MODIFIER_BITS) {
        (b'M', 0..=2) => Press(buttons[which]),
        (b'm', 0..=2) => Release(buttons[which]),
        (b'M', 32..=34) => Drag(buttons[which]),
        (b'M', 64..=67) => [ScrollUp, ScrollDown, ScrollLeft, ScrollRight][which],
        _ => return None,
    };
    let from_zero = |place: u32| u16::try_from(place.saturating_sub(1)).ok();
    let modifiers = Modifiers::from_xterm((bits & MODIFIER_BITS) >> 2);
    Some(Mouse { action, column: from_zero(column)?, row: from_zero(row)?, modifiers })
}
