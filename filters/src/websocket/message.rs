//! What travels over a WebSocket.

use super::frame::MAX_SHORT_PAYLOAD;
use crate::{FilterError, Frame, Item, Put};
use std::borrow::Cow;
use tungstenite::protocol::frame::coding::CloseCode;

/// One whole message, however many frames it came in. It can be `put` as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message<'a> {
    /// A text message.
    Text(&'a str),
    /// A binary message.
    Binary(&'a [u8]),
}

impl<'a> Message<'a> {
    /// The payload, of either kind.
    pub fn as_bytes(self) -> &'a [u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Binary(bytes) => bytes,
        }
    }

    /// The payload as text. In a binary message, what is not UTF-8 becomes U+FFFD.
    pub fn to_text(self) -> Cow<'a, str> {
        match self {
            Self::Text(text) => text.into(),
            Self::Binary(bytes) => String::from_utf8_lossy(bytes),
        }
    }
}

impl<'a> Frame<'a> for Message<'a> {
    fn into_bytes(self) -> Cow<'a, [u8]> {
        self.as_bytes().into()
    }
}

impl Put for Message<'_> {
    #[inline]
    fn item(&self) -> Item<'_> {
        match *self {
            Self::Text(text) => Item::Text(text),
            Self::Binary(bytes) => Item::Bytes(bytes),
        }
    }
}

/// Put this to make the peer answer, which keeps a quiet connection from seeming idle.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ping;

impl Put for Ping {
    fn item(&self) -> Item<'_> {
        Item::Value(self)
    }
}

/// Why a connection ends. Put one to begin the close handshake.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Close {
    /// A status code of RFC 6455, or one of the application's own from 4000 to 4999.
    pub code: u16,
    /// Words for a person. Only 123 bytes of them can be sent, and the rest is left out.
    pub reason: Cow<'static, str>,
}

impl Close {
    /// The connection has served its purpose.
    pub const NORMAL: Self = Self::code(1000);
    /// The server is going down, or the browser is leaving the page.
    pub const GOING_AWAY: Self = Self::code(1001);
    /// A frame broke the protocol.
    pub const PROTOCOL_ERROR: Self = Self::code(1002);
    /// No code is given. Nor can a reason be.
    pub const NO_STATUS: Self = Self::code(1005);
    /// A message's content does not fit its kind, as when text is not UTF-8.
    pub const INVALID_DATA: Self = Self::code(1007);
    /// A message broke the application's rules.
    pub const POLICY_VIOLATION: Self = Self::code(1008);
    /// A message was over the limit.
    pub const TOO_BIG: Self = Self::code(1009);

    /// This code, with no reason.
    pub const fn code(code: u16) -> Self {
        Self { code, reason: Cow::Borrowed("") }
    }

    /// The same code, with a reason.
    #[must_use]
    pub fn because(self, reason: impl Into<Cow<'static, str>>) -> Self {
        Self { reason: reason.into(), ..self }
    }

    /// Reads a close frame's payload, or says which rule it breaks.
    pub(super) fn parse(payload: &[u8]) -> Result<Self, &'static str> {
        if payload.is_empty() {
            return Ok(Self::NO_STATUS);
        }
        let (&code, reason) = payload.split_first_chunk().ok_or("a close code is cut short")?;
        let close = Self::code(u16::from_be_bytes(code));
        let reason = str::from_utf8(reason).map_err(|_| "a close reason is not UTF-8")?;
        if !close.may_be_sent() {
            return Err("a close code is reserved");
        }
        Ok(close.because(reason.to_owned()))
    }

    pub(super) fn to_payload(&self) -> Result<Vec<u8>, FilterError> {
        if self.code == Self::NO_STATUS.code {
            return Ok(Vec::new());
        }
        if !self.may_be_sent() {
            let why = format!("the close code {} is reserved", self.code);
            return Err(FilterError::Unwritable(why.into()));
        }
        let code = self.code.to_be_bytes();
        let fits = self.reason.floor_char_boundary(MAX_SHORT_PAYLOAD - code.len());
        Ok([&code, &self.reason.as_bytes()[..fits]].concat())
    }

    fn may_be_sent(&self) -> bool {
        // "Bad gateway" is in IANA's registry, but not in tungstenite's list.
        CloseCode::from(self.code).is_allowed() || self.code == 1014
    }
}

impl Put for Close {
    fn item(&self) -> Item<'_> {
        Item::Value(self)
    }
}
