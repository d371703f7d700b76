//! Keys as an inputrc spells them, and as the characters that a terminal sends for them.

use crate::terminal::{Key, KeyCode, Modifiers, keys_in};
use std::iter::Peekable;
use std::str::Chars;

const ESC: char = '\x1b';

/// The keys in what stands between an inputrc's quotes, such as `\C-x\e[A`.
pub(super) fn sequence(spelling: &str) -> Option<Vec<Key>> {
    let (mut rest, mut sent) = (spelling.chars().peekable(), String::new());
    while rest.peek().is_some() {
        sent += &next_key(&mut rest)?;
    }
    Some(keys_in(&sent))
}

fn next_key(rest: &mut Peekable<Chars>) -> Option<String> {
    let (mut meta, mut ctrl) = (false, false);
    let c = loop {
        let c = rest.next()?;
        if c != '\\' {
            break c;
        }
        break match rest.next()? {
            prefix @ ('C' | 'M') if rest.next_if_eq(&'-').is_some() => {
                *(if prefix == 'C' { &mut ctrl } else { &mut meta }) = true;
                continue;
            }
            'a' => '\x07',
            'b' => '\x08',
            'd' => '\x7f',
            'e' | 'E' => ESC,
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0b',
            'x' => number(rest.next()?, rest, 16, 1)?,
            digit @ '0'..='7' => number(digit, rest, 8, 2)?,
            other => other,
        };
    };
    modified(c, ctrl, meta)
}

fn number(first: char, rest: &mut Peekable<Chars>, radix: u32, more: usize) -> Option<char> {
    let others = std::iter::from_fn(|| rest.next_if(|c| c.is_digit(radix))).take(more);
    let digits: String = [first].into_iter().chain(others).collect();
    u8::from_str_radix(&digits, radix).ok().map(char::from)
}

/// The key that is named without quotes, such as `Control-u` or `Meta-Rubout`.
pub(super) fn named(name: &str) -> Option<Vec<Key>> {
    let (mut meta, mut ctrl, mut name) = (false, false, name);
    while let Some((prefix, rest)) = name.split_once('-').filter(|(_, rest)| !rest.is_empty()) {
        match &*prefix.to_ascii_lowercase() {
            "c" | "ctrl" | "control" => ctrl = true,
            "m" | "meta" => meta = true,
            _ => return None,
        }
        name = rest;
    }
    let c = match &*name.to_ascii_lowercase() {
        "del" | "rubout" => '\x7f',
        "esc" | "escape" => ESC,
        "lfd" | "newline" => '\n',
        "ret" | "return" => '\r',
        "spc" | "space" => ' ',
        "tab" => '\t',
        _ => name.parse().ok()?,
    };
    Some(keys_in(&modified(c, ctrl, meta)?))
}

fn modified(c: char, ctrl: bool, meta: bool) -> Option<String> {
    Some(meta.then_some(ESC).into_iter().chain([if ctrl { control(c)? } else { c }]).collect())
}

fn control(c: char) -> Option<char> {
    match c {
        '?' => Some('\x7f'),
        ' ' | '@'..='_' | 'a'..='z' => Some(char::from(c as u8 & 0x1f)),
        _ => None,
    }
}

/// The character that the key sends, even if it is a control character.
pub(super) fn literal(key: Key) -> Option<char> {
    match (key.code, key.modifiers) {
        (KeyCode::Char(c), Modifiers::CTRL) => control(c),
        (KeyCode::Enter, Modifiers::NONE) => Some('\r'),
        (KeyCode::Tab, Modifiers::NONE) => Some('\t'),
        (KeyCode::Esc, Modifiers::NONE) => Some(ESC),
        (KeyCode::Backspace, Modifiers::NONE) => Some('\x7f'),
        _ => key.text(),
    }
}

pub(super) fn digit_of(key: Key) -> Option<usize> {
    let KeyCode::Char(c) = key.code else { return None };
    c.to_digit(10).map(|digit| digit as usize)
}

pub(super) fn with_meta(key: Key) -> Key {
    Key::new(key.code, key.modifiers | Modifiers::ALT)
}

/// Escape and the plain key, if `key` is one with Alt.
pub(super) fn without_meta(key: Key) -> Option<[Key; 2]> {
    let kept = if key.modifiers.has(Modifiers::CTRL) { Modifiers::CTRL } else { Modifiers::NONE };
    key.modifiers.has(Modifiers::ALT).then(|| [KeyCode::Esc.into(), Key::new(key.code, kept)])
}
