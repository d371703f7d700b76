//! Redis's patterns: `*`, `?`, `[a-z]`, `[^a]` and `\`.

/// The most steps for one key. The match takes the product of both lengths at worst.
const MAX_STEPS: usize = 1 << 20;

/// `None` if it would take too long to tell.
pub(crate) fn matches(mut pattern: &[u8], mut text: &[u8]) -> Option<bool> {
    // Only the last star ever needs to take more.
    let (mut retry, mut steps) = (None, 0);
    while steps < MAX_STEPS {
        let before = pattern.len();
        match (pattern, text) {
            ([b'*'], _) | ([], []) => return Some(true),
            ([b'*', rest @ ..], _) => (pattern, retry) = (rest, Some((rest, text))),
            ([_, ..], [byte, after @ ..]) if accepts(&mut pattern, *byte) => text = after,
            _ => {
                let Some((rest, [_, after @ ..])) = retry else { return Some(false) };
                steps += before - pattern.len();
                (pattern, text, retry) = (rest, after, Some((rest, after)));
            }
        }
        steps += 1 + before.saturating_sub(pattern.len());
    }
    None
}

/// Takes one element off the pattern, and says whether it stands for `byte`.
fn accepts(pattern: &mut &[u8], byte: u8) -> bool {
    let (is_match, rest) = match *pattern {
        [b'?', rest @ ..] => (true, rest),
        [b'[', b'^', rest @ ..] => class(rest, byte, true),
        [b'[', rest @ ..] => class(rest, byte, false),
        [b'\\', wanted, rest @ ..] | [wanted, rest @ ..] => (*wanted == byte, rest),
        [] => return false,
    };
    *pattern = rest;
    is_match
}

fn class(mut pattern: &[u8], byte: u8, is_negated: bool) -> (bool, &[u8]) {
    let mut is_in = false;
    loop {
        let (one, other, rest) = match pattern {
            [] => return (is_in != is_negated, pattern),
            [b']', rest @ ..] => return (is_in != is_negated, rest),
            [b'\\', only, rest @ ..] => (only, only, rest),
            [one, b'-', other, rest @ ..] => (one, other, rest),
            [only, rest @ ..] => (only, only, rest),
        };
        is_in |= (one.min(other)..=one.max(other)).contains(&&byte);
        pattern = rest;
    }
}
