//! The ring commands that have no twin among Redis's.

use crate::call::{Call, Done, Fault, Io, SYNTAX};
use lenore::resp::Answer;
use lenore::rings::{self, LeaseId, RingError, Step, Taken, Want};

pub(super) fn get(call: &mut Call) -> Done {
    let path = call.word()?;
    call.answer_or_null(call.rings.get(path))
}

pub(super) fn rotate(call: &mut Call, direction: i64) -> Done {
    let path = call.word()?;
    let count = if call.args.len() > 0 { turns(call, direction)? } else { direction };
    let is_there = call.rings.rotate(path, count);
    if is_there { call.answer(Answer::OK) } else { Err(RingError::NoRing.into()) }
}

fn turns(call: &mut Call, direction: i64) -> Result<i64, Fault> {
    Ok(call.integer()?.checked_mul(direction).ok_or("ERR value is out of range")?)
}

pub(super) fn clear(call: &mut Call) -> Done {
    let path = call.word()?;
    let items = call.rings.clear(path);
    call.answer_count(items)
}

pub(super) fn remove(call: &mut Call) -> Done {
    let path = call.word()?;
    let rings = call.rings.remove_subtree(path);
    call.answer_count(rings)
}

pub(super) fn list(call: &mut Call) -> Done {
    let (top, mut after, mut count) = (call.args.next().unwrap_or_default(), None, 100);
    while call.args.len() > 0 {
        match call.keyword()?.as_str() {
            "after" => after = Some(call.word()?),
            "count" => count = call.integer()?.try_into().map_err(|_| SYNTAX)?,
            _ => return Err(SYNTAX.into()),
        }
    }
    let page = || call.rings.list(top, after).take(count);
    call.io.put(Answer::Array(page().count()));
    for (path, size) in page() {
        call.io.put(Answer::Array(2));
        call.io.put(path);
        call.io.put(Answer::count(size));
    }
    Ok(())
}

/// A batch with a malformed step runs none.
pub(super) fn batch(call: &mut Call) -> Done {
    let mut steps = Vec::new();
    while call.args.len() > 0 {
        let (verb, path) = (call.keyword()?, call.word()?);
        steps.push(match verb.strip_prefix("rn").unwrap_or(&verb) {
            "push" => Step::Push(path, call.word()?),
            "unshift" => Step::Unshift(path, call.word()?),
            "pushcarried" => Step::PushCarried(path),
            "unshiftcarried" => Step::UnshiftCarried(path),
            "pop" => Step::Pop(path),
            "shift" => Step::Shift(path),
            "get" => Step::Get(path),
            "rotf" => Step::Rotate(path, turns(call, 1)?),
            "rotb" => Step::Rotate(path, turns(call, -1)?),
            "size" => Step::Size(path),
            "clear" => Step::Clear(path),
            "remove" => Step::RemoveSubtree(path),
            _ => return Err(format!("ERR step {} is no ring operation", steps.len() + 1).into()),
        });
    }
    let io = call.io;
    io.put(Answer::Array(steps.len()));
    // Once the answers have overflowed the batch ends, but not with an item in mid-move.
    let lands = |step: &Step<_>| matches!(step, Step::PushCarried(_) | Step::UnshiftCarried(_));
    let steps = steps.into_iter().take_while(|step| io.is_open() || lands(step));
    call.rings.batch(steps).for_each(|answer| match answer {
        Ok(rings::Answer::Value(value)) => io.put(value),
        Ok(rings::Answer::Count(count)) => io.put(Answer::count(count)),
        Err(error) => io.put(Fault::from(error).answer()),
    });
    Ok(())
}

pub(super) fn wait(call: &mut Call) -> Done {
    let want = Want::shift(call.word()?).within(call.timeout()?);
    call.answer_when_there(want, |io, taken| io.put(taken.value), Answer::Null)
}

pub(super) fn lease(call: &mut Call) -> Done {
    let want =
        Want::shift(call.word()?).leased(call.timeout()?.unwrap_or(std::time::Duration::MAX));
    call.may_wait &= call.args.len() > 0;
    let want = if call.args.len() > 0 { want.within(call.timeout()?) } else { want };
    let answer = |io: &Io, taken: Taken| {
        io.put(Answer::Array(2));
        io.put(taken.lease.map_or(Answer::Null, |LeaseId(id)| Answer::Integer(id.cast_signed())));
        io.put(taken.value);
    };
    call.answer_when_there(want, answer, Answer::NullArray)
}

pub(super) fn settle(call: &mut Call, is_done: bool) -> Done {
    let lease = LeaseId(call.integer()?.cast_unsigned());
    if is_done { call.rings.acknowledge(lease) } else { call.rings.give_back(lease) }?;
    call.answer(Answer::OK)
}
