//! Rings as Redis lists. Each command checks things in Redis's order, so that its errors are the same.

use super::wrong_arity;
use crate::call::{Call, Done, Fault, Io, SYNTAX};
use lenore::resp::{Answer, parse_integer};
use lenore::rings::{End, RingError, Taken, Want};
use std::ops::Range;

/// Each costs memory while the client waits.
const MAX_BLOCKING_KEYS: usize = 1024;

pub(super) fn push(call: &mut Call, end: End) -> Done {
    let key = call.word()?;
    let size = call.rings.insert(key, end, call.args.clone())?;
    call.answer_count(size)
}

pub(super) fn pop(call: &mut Call, end: End, name: &str) -> Done {
    let key = call.word()?;
    let count = match (call.args.next(), call.args.len()) {
        (None, _) => {
            let value = call.rings.take(key, end);
            return call.answer_or_null(value);
        }
        (Some(count), 0) => parse_integer(count).and_then(|count| usize::try_from(count).ok()),
        (Some(_), _) => return Err(wrong_arity(name)),
    };
    let count = count.ok_or("ERR value is out of range, must be positive")?;
    let Some(ring) = call.rings.ring(key) else { return call.answer(Answer::NullArray) };
    let (items, size) = (ring.items().iter(), ring.items().len());
    let (answered, kept) = match end {
        End::Front => (call.answer_all(items.take(count)), count..size),
        End::Back => (call.answer_all(items.rev().take(count)), 0..size.saturating_sub(count)),
    };
    // An answer that is too large to send takes nothing.
    if call.io.is_open() {
        call.rings.trim(key, kept);
    }
    answered
}

pub(super) fn blocking_pop(call: &mut Call, end: End) -> Done {
    let count = call.args.len() - 1;
    if count > MAX_BLOCKING_KEYS {
        return Err(format!("ERR at most {MAX_BLOCKING_KEYS} keys can be waited for").into());
    }
    let want = Want::any(call.args.by_ref().take(count), end).within(call.timeout()?);
    let answer = |io: &Io, taken: Taken| {
        io.put(Answer::Array(2));
        io.put(taken.path);
        io.put(taken.value);
    };
    call.answer_when_there(want, answer, Answer::NullArray)
}

/// LMOVE and RPOPLPUSH, and with a timeout their blocking forms.
pub(super) fn transfer(call: &mut Call, ends: Option<(End, End)>) -> Done {
    let (from, to) = (call.word()?, call.word()?);
    let ends = ends.map_or_else(|| Ok::<_, Fault>((end(call)?, end(call)?)), Ok)?;
    if call.args.len() > 0 {
        let want = Want::any([from], ends.0).moved_to(to, ends.1).within(call.timeout()?);
        return call.answer_when_there(want, |io, taken| io.put(taken.value), Answer::Null);
    }
    match call.rings.transfer((from, ends.0), (to, ends.1)) {
        Err(RingError::NoRing) => call.answer(Answer::Null),
        moved => call.answer(moved?),
    }
}

fn end(call: &mut Call) -> Result<End, Fault> {
    match call.keyword()?.as_str() {
        "left" => Ok(End::Front),
        "right" => Ok(End::Back),
        _ => Err(SYNTAX.into()),
    }
}

pub(super) fn llen(call: &mut Call) -> Done {
    let key = call.word()?;
    call.answer_count(call.rings.size(key))
}

pub(super) fn lindex(call: &mut Call) -> Done {
    let key = call.word()?;
    let at = match call.rings.size(key) {
        0 => None,
        size => position(call.integer()?, size),
    };
    call.answer_or_null(at.and_then(|at| call.rings.ring(key)?.items().get(at)))
}

pub(super) fn lset(call: &mut Call) -> Done {
    let key = call.word()?;
    let size = call.rings.ring(key).ok_or(RingError::NoRing)?.items().len();
    let (at, value) = (position(call.integer()?, size).ok_or(RingError::NoItem)?, call.word()?);
    call.rings.replace(key, at, value)?;
    call.answer(Answer::OK)
}

pub(super) fn lrange(call: &mut Call) -> Done {
    let (key, range) = range(call)?;
    match call.rings.ring(key) {
        Some(ring) => call.answer_all(ring.items().range(range)),
        None => call.answer(Answer::Array(0)),
    }
}

pub(super) fn ltrim(call: &mut Call) -> Done {
    let (key, range) = range(call)?;
    call.rings.trim(key, range);
    call.answer(Answer::OK)
}

pub(super) fn lrem(call: &mut Call) -> Done {
    let (key, count, value) = (call.word()?, call.integer()?, call.word()?);
    let from = if count < 0 { End::Back } else { End::Front };
    let count = if count == 0 { usize::MAX } else { count.unsigned_abs() as usize };
    let removed = call.rings.remove_equal(key, value, from, count);
    call.answer_count(removed)
}

/// A negative index counts from the back.
fn position(index: i64, size: usize) -> Option<usize> {
    if index < 0 { size.checked_add_signed(index as isize) } else { Some(index as usize) }
}

/// A key, and the part of its ring between two indexes, both included.
fn range<'c>(call: &mut Call<'c, '_, '_>) -> Result<(&'c [u8], Range<usize>), Fault> {
    let (key, first, last) = (call.word()?, call.integer()?, call.integer()?);
    let size = call.rings.size(key);
    let end = position(last, size).map_or(0, |last| size.min(last + 1));
    Ok((key, position(first, size).unwrap_or(0).min(end)..end))
}
