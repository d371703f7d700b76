//! Cuts a terminal's input into events. It takes a byte at a time, so where reads end cannot matter.

use super::{Key, KeyCode, Modifiers, TerminalEvent, sequence};
use std::collections::VecDeque;
use std::mem::take;
use std::time::Duration;

const ESC: u8 = 0x1b;
/// A sequence with more bytes of parameters is skipped.
const MAX_PARAMETERS: usize = 32;
const MAX_PASTE: usize = 1 << 20;
const PASTE_END: &[u8] = b"\x1b[201~";

/// How long bytes that are a key by themselves wait to become a sequence.
const KEY_PATIENCE: Duration = Duration::from_millis(50);
const SEQUENCE_PATIENCE: Duration = Duration::from_secs(1);
/// It is long, because the rest of a paste would be taken for keys.
const PASTE_PATIENCE: Duration = Duration::from_secs(10);

type Events = VecDeque<TerminalEvent>;

#[derive(Default)]
pub(super) struct Decoder {
    state: State,
    /// The start of a character, a sequence's parameters, or pasted text.
    bytes: Vec<u8>,
    /// An extra ESC came first.
    alt: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Ground,
    Character,
    Escape,
    Csi,
    Ss3,
    ConsoleKey,
    /// So many bytes are left of a mouse report in the old form, from a terminal without SGR.
    OldMouse(u8),
    Paste,
}

impl Decoder {
    pub(super) fn feed(&mut self, bytes: &[u8], events: &mut Events) {
        bytes.iter().for_each(|&byte| self.push(byte, events));
    }

    /// How long to wait for more before calling [`expire`](Self::expire).
    pub(super) fn patience(&self) -> Option<Duration> {
        match self.state {
            State::Ground => None,
            State::Escape | State::Csi | State::Ss3 if self.bytes.is_empty() => Some(KEY_PATIENCE),
            State::Paste => Some(PASTE_PATIENCE),
            _ => Some(SEQUENCE_PATIENCE),
        }
    }

    /// Makes what it can of an unfinished sequence.
    pub(super) fn expire(&mut self, events: &mut Events) {
        let key = match self.state {
            State::Character => {
                return self.end_key(Some(char::REPLACEMENT_CHARACTER.into()), events);
            }
            State::Paste => return self.end(Some(paste(&self.bytes)), events),
            State::Escape => Some(KeyCode::Esc.into()),
            State::Csi if self.bytes.is_empty() => Some(Key::alt('[')),
            State::Ss3 if self.bytes.is_empty() => Some(Key::alt('O')),
            _ => None,
        };
        self.end(key.map(TerminalEvent::Key), events);
    }

    fn push(&mut self, byte: u8, events: &mut Events) {
        match (self.state, byte) {
            (State::Paste, _) => self.push_pasted(byte, events),
            (State::Ground, ESC) => self.state = State::Escape,
            (State::Ground, _) | (State::Character, 0x80..=0xbf) => self.push_text(byte, events),
            (State::Escape, b'[') => self.state = State::Csi,
            (State::Escape, b'O') => self.state = State::Ss3,
            (State::Escape, _) => {
                self.end_lone_escape(events);
                self.alt = true;
                if byte != ESC {
                    self.push_text(byte, events);
                }
            }
            (State::Csi, b'[') if self.bytes.is_empty() => self.state = State::ConsoleKey,
            (State::Csi, b'M') if self.bytes.is_empty() => self.state = State::OldMouse(3),
            (State::Csi, b'$' | b'@'..=b'~') => self.end_csi(byte, events),
            (State::Csi, b' '..=b'?') | (State::Ss3, b'0'..=b'9' | b';') => {
                if self.bytes.len() <= MAX_PARAMETERS {
                    self.bytes.push(byte);
                }
            }
            (State::Ss3, b'@'..=b'~') => {
                let key = self.parameters().and_then(|it| sequence::ss3_key(it, byte));
                self.end_key(key, events);
            }
            (State::ConsoleKey, b'@'..=b'~') => self.end_key(sequence::console_key(byte), events),
            (State::OldMouse(1), _) => self.end(None, events),
            (State::OldMouse(left), _) => self.state = State::OldMouse(left - 1),
            _ => {
                self.expire(events);
                self.push(byte, events);
            }
        }
    }

    fn push_text(&mut self, byte: u8, events: &mut Events) {
        self.state = State::Character;
        self.bytes.push(byte);
        match str::from_utf8(&self.bytes) {
            Ok(text) => self.end_key(text.chars().next().and_then(sequence::plain_key), events),
            Err(error) if error.error_len().is_some() => self.expire(events),
            Err(_) => {}
        }
    }

    fn push_pasted(&mut self, byte: u8, events: &mut Events) {
        self.bytes.push(byte);
        if let Some(text) = self.bytes.strip_suffix(PASTE_END) {
            self.end(Some(paste(text)), events);
        } else if self.bytes.len() == MAX_PASTE + PASTE_END.len() {
            // A piece ends inside neither a character nor a CRLF, and leaves what may become the end.
            let is_boundary =
                |&at: &usize| self.bytes[at] & 0xc0 != 0x80 && &self.bytes[at - 1..=at] != b"\r\n";
            let cut = (MAX_PASTE - 3..=MAX_PASTE).rfind(is_boundary).unwrap_or(MAX_PASTE);
            events.push_back(paste(self.bytes.drain(..cut).as_slice()));
        }
    }

    fn parameters(&self) -> Option<&[u8]> {
        (self.bytes.len() <= MAX_PARAMETERS).then_some(&self.bytes)
    }

    fn end_csi(&mut self, last: u8, events: &mut Events) {
        match (self.parameters(), last) {
            (Some(b"200"), b'~') => {
                self.end(None, events);
                self.state = State::Paste;
            }
            (Some([b'<', parameters @ ..]), _) => {
                self.end(sequence::mouse(parameters, last).map(TerminalEvent::Mouse), events);
            }
            (parameters, _) => {
                self.end_key(parameters.and_then(|it| sequence::csi_key(it, last)), events);
            }
        }
    }

    fn end_key(&mut self, key: Option<Key>, events: &mut Events) {
        let alt = if take(&mut self.alt) { Modifiers::ALT } else { Modifiers::NONE };
        self.end(
            key.map(|key| TerminalEvent::Key(Key::new(key.code, key.modifiers | alt))),
            events,
        );
    }

    fn end(&mut self, event: Option<TerminalEvent>, events: &mut Events) {
        self.end_lone_escape(events);
        events.extend(event);
        self.state = State::Ground;
        self.bytes.clear();
        self.bytes.shrink_to(2 * MAX_PARAMETERS);
    }

    /// An extra ESC that modifies no key was the Esc key.
    fn end_lone_escape(&mut self, events: &mut Events) {
        if take(&mut self.alt) {
            events.push_back(TerminalEvent::Key(KeyCode::Esc.into()));
        }
    }
}

/// The keys for which a terminal would send `text`.
#[cfg(feature = "readline")]
pub(crate) fn keys_in(text: &str) -> Vec<Key> {
    let (mut decoder, mut events) = (Decoder::default(), Events::new());
    decoder.feed(text.as_bytes(), &mut events);
    decoder.expire(&mut events);
    let key = |event| if let TerminalEvent::Key(key) = event { Some(key) } else { None };
    events.into_iter().filter_map(key).collect()
}

fn paste(text: &[u8]) -> TerminalEvent {
    TerminalEvent::Paste(String::from_utf8_lossy(text).replace("\r\n", "\n").replace('\r', "\n"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    fn decode<'a>(reads: impl IntoIterator<Item = &'a [u8]>) -> Events {
        let (mut decoder, mut events) = (Decoder::default(), Events::new());
        reads.into_iter().for_each(|bytes| decoder.feed(bytes, &mut events));
        decoder.expire(&mut events);
        events
    }

    #[track_caller]
    fn check(input: impl AsRef<[u8]>, expected: &str) {
        let name = |event| match event {
            TerminalEvent::Key(key) => key.to_string(),
            TerminalEvent::Mouse(it) => {
                format!("{:?}{:?}@{},{}", it.action, it.modifiers, it.column, it.row)
            }
            other => format!("{other:?}"),
        };
        let names: Vec<_> = decode([input.as_ref()]).into_iter().map(name).collect();
        assert_eq!(names.join(" "), expected);
    }

    #[test]
    fn characters_and_controls() {
        check("aZ é語🦀\r\n\t\x7f", "a Z Space é 語 🦀 Enter Ctrl-j Tab Backspace");
        check("\0\x01\x08\x1a\x1d\x1f\u{9b}", "Ctrl-Space Ctrl-a Ctrl-h Ctrl-z Ctrl-] Ctrl-_");
    }

    #[test]
    fn bad_utf8_costs_no_other_key() {
        check(b"\xffa\xe8\xaab\xe8\x1b[A\xc3", "� a � b � Up �");
    }

    #[test]
    fn keys_of_xterm_rxvt_and_the_console() {
        check(
            "\x1b[A\x1bOB\x1b[1;5C\x1b[1;10D\x1b[Z",
            "Up Down Ctrl-Right Alt-Shift-Left Shift-Tab",
        );
        check("\x1b[H\x1b[4~\x1b[3;3~\x1b[5~\x1b[2~", "Home End Alt-Delete PageUp Insert");
        check("\x1bOP\x1b[1;2S\x1bO5Q\x1b[15~\x1b[24~\x1b[[E", "F1 Shift-F4 Ctrl-F2 F5 F12 F5");
        check("\x1b[3$\x1b[7^\x1bOd\x1b[a", "Shift-Delete Ctrl-Home Ctrl-Left Shift-Up");
        check("\x1b[13;2u\x1b[27;5;105~\x1b[97;2u\x1bOq", "Shift-Enter Ctrl-i A 1");
    }

    #[test]
    fn escape_is_alt_unless_it_stands_alone() {
        check(
            "\x1bb\x1bé\x1b\x7f\x1b\x01\x1b\x1b[A",
            "Alt-b Alt-é Alt-Backspace Ctrl-Alt-a Alt-Up",
        );
        check("\x1b", "Esc");
        check("\x1b\x1b\x1b", "Esc Esc Esc");
        check("\x1b\x1bx\x1b[", "Esc Alt-x Alt-[");
        check("\x1bO\r", "Alt-O Enter");
    }

    #[test]
    fn mouse_reports() {
        check("\x1b[<2;1;1M\x1b[<2;0;0m", "Press(Right){}@0,0 Release(Right){}@0,0");
        check("\x1b[<48;300;2M\x1b[<65;1;1M", r#"Drag(Left){"Ctrl"}@299,1 ScrollDown{}@0,0"#);
        check("\x1b\x1b[<0;1;1M", "Esc Press(Left){}@0,0");
        check("\x1b[<0;99999;1M\x1b[<0;1M\x1b[M !!x", "x");
    }

    #[test]
    fn unknown_broken_and_endless_sequences_are_skipped() {
        check("\x1b[?1;2ca\x1b[12;40Rb\x1b[99999999999~c\x1b[1;\x03", "a b c Ctrl-c");
        let (mut decoder, mut events) = (Decoder::default(), Events::new());
        decoder.feed(format!("\x1b[{}1", "0".repeat(10_000)).as_bytes(), &mut events);
        assert!(decoder.bytes.len() <= MAX_PARAMETERS + 1);
        decoder.feed(b"Ax", &mut events);
        assert_eq!(events, [TerminalEvent::Key('x'.into())]);
    }

    #[test]
    fn a_paste_holds_no_keys() {
        check("\x1b[200~a\r\nb\r\x1b[20\x1b[201~c", r#"Paste("a\nb\n\u{1b}[20") c"#);
        check("\x1b[200~unfinished\r", r#"Paste("unfinished\n")"#);
    }

    #[test]
    fn a_long_paste_comes_in_pieces_and_loses_nothing() {
        for short_by in [0, 1, 3, 5] {
            let text = "x".repeat(MAX_PASTE - short_by) + "🦀\r\n🦀";
            let pieces = decode([b"\x1b[200~", text.as_bytes(), PASTE_END]).into_iter();
            let texts = pieces.map(|piece| match piece {
                TerminalEvent::Paste(text) if text.len() <= MAX_PASTE => text,
                _ => panic!("not a piece of the paste"),
            });
            assert!(texts.collect::<String>() == text.replace('\r', ""));
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_input_decodes_alike_wherever_it_is_cut(
            input in r"(\x1b[\[O]?<?[0-9;]{0,6}|[~ABMmu\r]|\x1b\[20[01]~|.){0,40}",
            noise: Vec<u8>,
            size in 1..9usize,
        ) {
            let bytes = [input.as_bytes(), &noise].concat();
            prop_assert_eq!(decode(bytes.chunks(size)), decode([&bytes[..]]));
        }
    }
}
