//! The syntax of header fields.

use memchr::memchr;
use std::fmt;

/// The headers of a message that was received, as names and values, in the order and the spelling
/// in which they came.
#[derive(Clone)]
pub struct Headers<'a>(&'a [u8]);

impl<'a> Headers<'a> {
    /// `head` has been parsed, so each line after the first is a header or the blank one.
    pub(super) fn of(head: &'a [u8]) -> Self {
        let mut headers = Self(head);
        headers.line();
        headers
    }

    fn line(&mut self) -> Option<&'a [u8]> {
        let (line, rest) = self.0.split_at(memchr(b'\n', self.0)? + 1);
        self.0 = rest;
        Some(line)
    }

    /// The value of each header called `name`, in any case.
    pub fn named(mut self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        std::iter::from_fn(move || self.line()).filter_map(move |line| {
            let (start, rest) = line.split_at_checked(name.len())?;
            let value = rest.strip_prefix(b":")?;
            start.eq_ignore_ascii_case(name.as_bytes()).then(|| value.trim_ascii())
        })
    }

    /// Whether a header called `name` lists `token`, in any case, as `Connection` lists `upgrade`.
    pub fn has_token(self, name: &str, token: &str) -> bool {
        self.named(name).any(|value| lists(value, token))
    }

    pub(super) fn text(self, name: &str) -> Option<&'a str> {
        self.named(name).next().map(text)
    }
}

impl<'a> Iterator for Headers<'a> {
    type Item = (&'a str, &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        let line = self.line()?;
        let colon = memchr(b':', line)?;
        Some((text(&line[..colon]), line[colon + 1..].trim_ascii()))
    }
}

impl fmt::Debug for Headers<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lossy = |(name, value)| (name, String::from_utf8_lossy(value));
        f.debug_map().entries(self.clone().map(lossy)).finish()
    }
}

/// A header that frames the message or steers the connection.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Known {
    Connection,
    ContentLength,
    ContentType,
    Expect,
    Host,
    TransferEncoding,
}

impl Known {
    #[inline]
    pub(super) fn find(name: &str) -> Option<Self> {
        let is = |known: &str| name.eq_ignore_ascii_case(known);
        match name.len() {
            4 if is("host") => Some(Self::Host),
            6 if is("expect") => Some(Self::Expect),
            10 if is("connection") => Some(Self::Connection),
            12 if is("content-type") => Some(Self::ContentType),
            14 if is("content-length") => Some(Self::ContentLength),
            17 if is("transfer-encoding") => Some(Self::TransferEncoding),
            _ => None,
        }
    }
}

#[inline]
pub(super) fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap_or("\u{FFFD}")
}

/// The members of a comma-separated list.
pub(super) fn members(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|&byte| byte == b',').map(<[u8]>::trim_ascii).filter(|member| !member.is_empty())
}

pub(super) fn lists(list: &[u8], token: &str) -> bool {
    members(list).any(|member| member.eq_ignore_ascii_case(token.as_bytes()))
}

/// Digits and nothing else: `str::parse` would take a sign.
pub(super) fn number(digits: &[u8], radix: u32) -> Option<u64> {
    let append = |sum: u64, &digit| {
        sum.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
    };
    digits.iter().try_fold(0, append).filter(|_| !digits.is_empty())
}

pub(super) fn is_token(bytes: &[u8]) -> bool {
    const TOKEN: [bool; 256] = alphanumerics_and(b"!#$%&'*+-.^_`|~");
    !bytes.is_empty() && bytes.iter().all(|&byte| TOKEN[usize::from(byte)])
}

pub(super) fn is_host(bytes: &[u8]) -> bool {
    const HOST: [bool; 256] = alphanumerics_and(b"-._~%!$&'()*+,;=:[]");
    bytes.iter().all(|&byte| HOST[usize::from(byte)])
}

/// Whether the bytes stay on their line.
pub(super) fn is_value(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == b'\t' || !byte.is_ascii_control())
}

const fn alphanumerics_and(others: &[u8]) -> [bool; 256] {
    let (mut table, mut at) = ([false; 256], 0);
    while at < table.len() {
        table[at] |= (at as u8).is_ascii_alphanumeric();
        if at < others.len() {
            table[others[at] as usize] = true;
        }
        at += 1;
    }
    table
}
