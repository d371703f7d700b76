//! What a wheel asks of its terminal, as settings and as control sequences.

use rustix::termios::{LocalModes, SpecialCodeIndex, Termios};

/// What a wheel wants besides raw mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Modes {
    pub(crate) alternate_screen: bool,
    pub(crate) mouse: bool,
    pub(crate) paste: bool,
    /// Ctrl-C comes as a key, and sends no signal. It always does so unless the terminal is the
    /// controlling one.
    pub(crate) capture_interrupt: bool,
}

impl Modes {
    /// The sequences that lead from `self` to `new`. It allocates nothing.
    pub(super) fn switch_to(self, new: Self) -> impl Iterator<Item = &'static [u8]> {
        let switches = [
            (self.mouse, new.mouse, "\x1b[?1002h\x1b[?1006h", "\x1b[?1002l\x1b[?1006l"),
            (self.paste, new.paste, "\x1b[?2004h", "\x1b[?2004l"),
            (
                self.alternate_screen,
                new.alternate_screen,
                "\x1b[?1049h",
                // A frame may have been cut short, in any style and with the cursor hidden.
                "\x1b[m\x1b[?1049l\x1b[?25h",
            ),
        ];
        let changed = switches.into_iter().filter(|(was, is, ..)| was != is);
        changed.map(|(_, is, on, off)| if is { on } else { off }.as_bytes())
    }

    /// What is on in either.
    pub(super) fn union(self, other: Self) -> Self {
        Self {
            alternate_screen: self.alternate_screen || other.alternate_screen,
            mouse: self.mouse || other.mouse,
            paste: self.paste || other.paste,
            ..other
        }
    }

    /// Raw input. Output is processed as before, so that a stray `println!` still ends its line.
    pub(super) fn settings(self, found: &Termios, is_controlling: bool) -> Termios {
        let mut raw = found.clone();
        raw.make_raw();
        (raw.output_modes, raw.control_modes) = (found.output_modes, found.control_modes);
        if is_controlling {
            // The OS sends the signals, so Ctrl-C and Ctrl-Z work even while a handler is stuck.
            raw.local_modes |= LocalModes::ISIG | LocalModes::NOFLSH;
        }
        if self.capture_interrupt {
            raw.special_codes[SpecialCodeIndex::VINTR] = libc::_POSIX_VDISABLE;
        }
        raw
    }
}
