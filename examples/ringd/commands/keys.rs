//! Commands on keys.

use crate::call::{Call, Done, Fault, SYNTAX};
use crate::glob;
use lenore::resp::Answer;

pub(super) fn del(call: &mut Call) -> Done {
    let removed = call.args.clone().filter(|key| call.rings.clear(key) > 0).count();
    call.answer_count(removed)
}

pub(super) fn exists(call: &mut Call) -> Done {
    call.answer_count(call.args.clone().filter_map(|key| call.rings.ring(key)).count())
}

pub(super) fn kind(call: &mut Call) -> Done {
    let key = call.word()?;
    call.answer(Answer::Status(call.rings.ring(key).map_or("none", |_| "list").into()))
}

pub(super) fn scan(call: &mut Call) -> Done {
    let cursor = call.keyword()?;
    let cursor = cursor.parse().or(cursor.parse::<isize>().map(isize::cast_unsigned));
    let (cursor, mut pattern, mut count, mut wants_lists) =
        (cursor.map_err(|_| "ERR invalid cursor")?, &b"*"[..], 10, true);
    while call.args.len() > 0 {
        match call.keyword()?.as_str() {
            "match" => pattern = call.word()?,
            "count" => {
                count = call.integer()?.try_into().ok().filter(|&count| count > 0).ok_or(SYNTAX)?
            }
            "type" => wants_lists = call.keyword()? == "list",
            _ => return Err(SYNTAX.into()),
        }
    }
    let (cursor, keys) = call.rings.scan(cursor, count);
    let keys = matching(keys.filter(|_| wants_lists), pattern)?;
    call.io.put(Answer::Array(2));
    call.io.put(cursor.to_string());
    call.answer_all(keys.into_iter())
}

pub(super) fn keys(call: &mut Call) -> Done {
    let pattern = call.word()?;
    call.answer_all(matching(call.rings.scan(0, usize::MAX).1, pattern)?.into_iter())
}

fn matching<'k>(
    keys: impl Iterator<Item = &'k [u8]>,
    pattern: &[u8],
) -> Result<Vec<&'k [u8]>, Fault> {
    let test = |key| glob::matches(pattern, key).map(|is_match| is_match.then_some(key));
    let tested =
        keys.map(|key| test(key).ok_or_else(|| "ERR the pattern takes too long to match".into()));
    tested.filter_map(Result::transpose).collect()
}

pub(super) fn flush(call: &mut Call) -> Done {
    if call.args.len() > 1
        || (call.args.len() == 1 && !matches!(&*call.keyword()?, "sync" | "async"))
    {
        return Err(SYNTAX.into());
    }
    call.rings.remove_subtree("");
    call.answer(Answer::OK)
}
