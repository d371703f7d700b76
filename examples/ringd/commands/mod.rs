//! The table of commands.

mod keys;
mod lists;
mod native;
mod server;

use crate::call::{Call, Done, Fault};
use lenore::resp::Command;
use lenore::rings::End::{Back, Front};
use std::ops::RangeInclusive;

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Run(fn(&mut Call) -> Done),
    /// Like `Run`, and allowed before `AUTH`.
    Greet(fn(&mut Call) -> Done),
    Multi,
    Exec,
    Discard,
    Quit,
}

pub(crate) struct Spec {
    name: &'static str,
    args: RangeInclusive<usize>,
    pub(crate) kind: Kind,
}

const ANY: usize = usize::MAX;

const fn run(name: &'static str, args: RangeInclusive<usize>, run: fn(&mut Call) -> Done) -> Spec {
    Spec { name, args, kind: Kind::Run(run) }
}

/// Searched in order, so the busiest come first.
static COMMANDS: &[Spec] = &[
    run("rpush", 2..=ANY, |call| lists::push(call, Back)),
    run("lpop", 1..=ANY, |call| lists::pop(call, Front, "lpop")),
    run("lpush", 2..=ANY, |call| lists::push(call, Front)),
    run("rpop", 1..=ANY, |call| lists::pop(call, Back, "rpop")),
    run("blpop", 2..=ANY, |call| lists::blocking_pop(call, Front)),
    run("brpop", 2..=ANY, |call| lists::blocking_pop(call, Back)),
    run("llen", 1..=1, lists::llen),
    run("lindex", 2..=2, lists::lindex),
    run("lrange", 3..=3, lists::lrange),
    run("lset", 3..=3, lists::lset),
    run("ltrim", 3..=3, lists::ltrim),
    run("lrem", 3..=3, lists::lrem),
    run("lmove", 4..=4, |call| lists::transfer(call, None)),
    run("rpoplpush", 2..=2, |call| lists::transfer(call, Some((Back, Front)))),
    run("blmove", 5..=5, |call| lists::transfer(call, None)),
    run("brpoplpush", 3..=3, |call| lists::transfer(call, Some((Back, Front)))),
    run("rnpush", 2..=ANY, |call| lists::push(call, Back)),
    run("rnunshift", 2..=ANY, |call| lists::push(call, Front)),
    run("rnpop", 1..=1, |call| lists::pop(call, Back, "rnpop")),
    run("rnshift", 1..=1, |call| lists::pop(call, Front, "rnshift")),
    run("rnget", 1..=1, native::get),
    run("rnrotf", 1..=2, |call| native::rotate(call, 1)),
    run("rnrotb", 1..=2, |call| native::rotate(call, -1)),
    run("rnsize", 1..=1, lists::llen),
    run("rnclear", 1..=1, native::clear),
    run("rniov", 2..=ANY, native::batch),
    run("rnlist", 0..=5, native::list),
    run("rnremove", 1..=1, native::remove),
    run("rnwait", 2..=2, native::wait),
    run("rnlease", 2..=3, native::lease),
    run("rnack", 1..=1, |call| native::settle(call, true)),
    run("rnreturn", 1..=1, |call| native::settle(call, false)),
    run("del", 1..=ANY, keys::del),
    run("exists", 1..=ANY, keys::exists),
    run("type", 1..=1, keys::kind),
    run("scan", 1..=ANY, keys::scan),
    run("keys", 1..=1, keys::keys),
    run("dbsize", 0..=0, |call| call.answer_count(call.rings.count())),
    run("flushdb", 0..=ANY, keys::flush),
    run("flushall", 0..=ANY, keys::flush),
    run("ping", 0..=ANY, server::ping),
    run("echo", 1..=1, |call| call.word().and_then(|word| call.answer(word))),
    run("info", 0..=ANY, server::info),
    run("select", 1..=1, server::select),
    run("client", 1..=ANY, server::client),
    run("config", 1..=ANY, server::config),
    run("command", 0..=ANY, server::command),
    Spec { name: "auth", args: 1..=ANY, kind: Kind::Greet(server::auth) },
    Spec { name: "hello", args: 0..=ANY, kind: Kind::Greet(server::hello) },
    Spec { name: "multi", args: 0..=0, kind: Kind::Multi },
    Spec { name: "exec", args: 0..=0, kind: Kind::Exec },
    Spec { name: "discard", args: 0..=0, kind: Kind::Discard },
    Spec { name: "quit", args: 0..=ANY, kind: Kind::Quit },
];

#[inline(always)]
pub(crate) fn find(command: &Command) -> Result<&'static Spec, Fault> {
    let name = command.clone().next().unwrap_or_default();
    // The names are all letters, so one bit is all that their case can differ by.
    let is_it = |spec: &&Spec| {
        spec.name.len() == name.len()
            && spec.name.bytes().zip(name).all(|(own, given)| own == given | 0x20)
    };
    COMMANDS.iter().find(is_it).ok_or_else(|| unknown(name, command.clone().skip(1)))
}

#[cold]
fn unknown<'a>(name: &[u8], mut words: impl Iterator<Item = &'a [u8]>) -> Fault {
    let mut args = String::new();
    while let (room @ 1.., Some(word)) = (128_usize.saturating_sub(args.len()), words.next()) {
        args += &format!("'{}' ", quote(word, room));
    }
    format!("ERR unknown command '{}', with args beginning with: {args}", quote(name, 128)).into()
}

/// As Redis quotes a word: up to its first NUL, and at most `room` bytes.
fn quote(word: &[u8], room: usize) -> String {
    let len = word.iter().take(room).take_while(|&&byte| byte != 0).count();
    String::from_utf8_lossy(&word[..len]).into()
}

/// Any web page can have a browser post to our port, with commands in the body.
pub(crate) fn is_http(command: Command) -> bool {
    let is_header =
        |word: &[u8]| word.eq_ignore_ascii_case(b"host:") || word.eq_ignore_ascii_case(b"post");
    command.clone().next().is_some_and(is_header)
        || (find(&command).is_err()
            && command.last().is_some_and(|word| word.starts_with(b"HTTP/")))
}

fn wrong_arity(name: &str) -> Fault {
    format!("ERR wrong number of arguments for '{name}' command").into()
}

impl Spec {
    pub(crate) fn check_arity(&self, args: usize) -> Done {
        if self.args.contains(&args) { Ok(()) } else { Err(wrong_arity(self.name)) }
    }
}
