//! Commands as a person types them.

/// Gives each word of a line to `found`, and counts them. `None` means unbalanced quotes.
pub(super) fn split(mut line: &[u8], mut found: impl FnMut(&[u8])) -> Option<usize> {
    let (mut word, mut count) = (Vec::new(), 0);
    loop {
        line = line.trim_ascii_start();
        if line.is_empty() {
            return Some(count);
        }
        let ends_plain = |byte: &u8| byte.is_ascii_whitespace() || b"\"'".contains(byte);
        let (plain, rest) = line.split_at(line.iter().position(ends_plain).unwrap_or(line.len()));
        word.clear();
        word.extend_from_slice(plain);
        line = match rest {
            [quote @ (b'"' | b'\''), rest @ ..] => unquote(*quote, rest, &mut word)?,
            _ => rest,
        };
        found(&word);
        count += 1;
    }
}

/// Reads up to the closing quote, which must end the word, and returns what follows.
fn unquote<'a>(quote: u8, mut rest: &'a [u8], word: &mut Vec<u8>) -> Option<&'a [u8]> {
    let hex = |digit: &u8| char::from(*digit).to_digit(16);
    loop {
        let (byte, after) = match (quote, rest) {
            (_, []) => return None,
            (b'"', [b'\\', b'x', high, low, after @ ..]) if hex(high).and(hex(low)).is_some() => {
                ((hex(high)? << 4 | hex(low)?) as u8, after)
            }
            (b'"', [b'\\', escaped, after @ ..]) => {
                let at = b"nrtba".iter().position(|letter| letter == escaped);
                (at.map_or(*escaped, |at| b"\n\r\t\x08\x07"[at]), after)
            }
            (b'\'', [b'\\', b'\'', after @ ..]) => (b'\'', after),
            (_, [byte, after @ ..]) if *byte == quote => {
                return after.first().is_none_or(u8::is_ascii_whitespace).then_some(after);
            }
            (_, [byte, after @ ..]) => (*byte, after),
        };
        word.push(byte);
        rest = after;
    }
}
