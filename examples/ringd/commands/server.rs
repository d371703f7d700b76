//! Commands about the connection and the server, most of which clients send on connecting.

use super::{COMMANDS, quote, wrong_arity};
use crate::call::{Call, Done, Fault, SYNTAX};
use crate::glob;
use lenore::resp::{Answer, Resp, parse_integer};

/// The Redis whose answers ours equal. Clients decide by it what they may send.
const REDIS_VERSION: &str = "7.0.15";

pub(super) fn ping(call: &mut Call) -> Done {
    match (call.args.next(), call.args.len()) {
        (None, _) => call.answer(Answer::Status("PONG".into())),
        (Some(word), 0) => call.answer(word),
        (Some(_), _) => Err(wrong_arity("ping")),
    }
}

pub(super) fn auth(call: &mut Call) -> Done {
    let user = match call.args.len() {
        1 if call.password.is_none() => {
            return Err(
                "ERR AUTH <password> called without any password configured for the default user. \
                        Are you sure your configuration is correct?"
                    .into(),
            );
        }
        1 => b"default",
        2 => call.word()?,
        _ => return Err(SYNTAX.into()),
    };
    log_in(call, user)?;
    call.answer(Answer::OK)
}

fn log_in(call: &mut Call, user: &[u8]) -> Done {
    let given = call.word()?;
    // It takes the same time wherever the first difference is.
    let is_right = |password: &str| {
        let pairs = given.iter().zip(password.bytes().cycle());
        pairs.fold(given.len() ^ password.len(), |sum, (a, b)| {
            std::hint::black_box(sum | usize::from(a ^ b))
        }) == 0
    };
    if user != b"default" || !call.password.is_none_or(is_right) {
        return Err("WRONGPASS invalid username-password pair or user is disabled.".into());
    }
    call.peer.is_known = true;
    Ok(())
}

pub(super) fn hello(call: &mut Call) -> Done {
    let protocol = match call.args.next().map_or(Some(call.peer.protocol), parse_integer) {
        Some(protocol @ (2 | 3)) => protocol,
        Some(_) => return Err("NOPROTO unsupported protocol version".into()),
        None => return Err("ERR Protocol version is not an integer or out of range".into()),
    };
    while let Some(option) = call.args.next() {
        match (&*option.to_ascii_lowercase(), call.args.len()) {
            (b"auth", 2..) => call.word().and_then(|user| log_in(call, user))?,
            (b"setname", 1..) => set_name(call)?,
            _ => {
                return Err(
                    format!("ERR Syntax error in HELLO option '{}'", quote(option, 128)).into()
                );
            }
        }
    }
    if !call.peer.is_known {
        return Err("NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO AUTH \
                    <user> <pass> option can be used to authenticate the client and select the RESP protocol \
                    version at the same time"
            .into());
    }
    call.peer.protocol = protocol;
    let io = call.io;
    io.filter::<Resp>().iter().for_each(|filter| filter.with(|resp| resp.set_resp3(protocol == 3)));
    io.put(Answer::Map(7));
    ["server", "redis", "version", REDIS_VERSION, "proto"].iter().for_each(|word| io.put(word));
    io.put(Answer::Integer(protocol));
    io.put("id");
    io.put(Answer::count(call.peer.id));
    ["mode", "standalone", "role", "master", "modules"].iter().for_each(|word| io.put(word));
    call.answer(Answer::Array(0))
}

fn set_name(call: &mut Call) -> Done {
    let name = call.word()?;
    if !name.iter().all(u8::is_ascii_graphic) || name.len() > 1024 {
        return Err(
            "ERR Client names cannot contain spaces, newlines or special characters.".into()
        );
    }
    call.peer.name = (!name.is_empty()).then(|| name.into());
    Ok(())
}

fn unknown_subcommand(name: &str, command: &str) -> Fault {
    format!("ERR unknown subcommand '{}'. Try {command} HELP.", quote(name.as_bytes(), 128)).into()
}

pub(super) fn client(call: &mut Call) -> Done {
    match (call.keyword()?.as_str(), call.args.len()) {
        ("setname", 1) => set_name(call).and_then(|()| call.answer(Answer::OK)),
        ("getname", 0) => call.answer_or_null(call.peer.name.as_ref()),
        ("id", 0) => call.answer_count(call.peer.id),
        ("setinfo", 2) => call.answer(Answer::OK),
        (name @ ("setname" | "getname" | "id" | "setinfo"), _) => {
            Err(wrong_arity(&format!("client|{name}")))
        }
        (name, _) => Err(unknown_subcommand(name, "CLIENT")),
    }
}

pub(super) fn select(call: &mut Call) -> Done {
    if call.integer()? == 0 {
        call.answer(Answer::OK)
    } else {
        Err("ERR DB index is out of range".into())
    }
}

pub(super) fn config(call: &mut Call) -> Done {
    let name = call.keyword()?;
    if name != "get" {
        return Err(unknown_subcommand(&name, "CONFIG"));
    }
    let limit = call.rings.limit().to_string();
    let settings = [
        ["save", ""],
        ["appendonly", "no"],
        ["databases", "1"],
        ["maxmemory", &limit],
        ["maxmemory-policy", "noeviction"],
    ];
    let is_asked = |name: &str| {
        call.args
            .clone()
            .any(|asked| glob::matches(&asked.to_ascii_lowercase(), name.as_bytes()) == Some(true))
    };
    let asked: Vec<_> = settings.iter().filter(|[name, _]| is_asked(name)).collect();
    call.io.put(Answer::Map(asked.len()));
    asked.into_iter().flatten().try_for_each(|word| call.answer(word))
}

/// Clients ask for hints to show. They do without.
pub(super) fn command(call: &mut Call) -> Done {
    match call.keyword().unwrap_or_default().as_str() {
        "count" => call.answer_count(COMMANDS.len()),
        "list" => call.answer_all(COMMANDS.iter().map(|spec| spec.name)),
        "docs" => call.answer(Answer::Map(0)),
        "" | "info" => call.answer(Answer::Array(0)),
        name => Err(unknown_subcommand(name, "COMMAND")),
    }
}

pub(super) fn info(call: &mut Call) -> Done {
    let (rings, pid) = (&call.rings, std::process::id());
    let (used, limit, keys, leased) = (rings.used(), rings.limit(), rings.count(), rings.leased());
    let sections = [
        (
            "Server",
            format!("redis_version:{REDIS_VERSION}\r\nredis_mode:standalone\r\nprocess_id:{pid}"),
        ),
        (
            "Memory",
            format!("used_memory:{used}\r\nmaxmemory:{limit}\r\nmaxmemory_policy:noeviction"),
        ),
        ("Persistence", "loading:0\r\naof_enabled:0".into()),
        ("Rings", format!("rings:{keys}\r\nleased:{leased}")),
        ("Keyspace", format!("db0:keys={keys},expires=0,avg_ttl=0")),
    ];
    let is_named =
        |name: &str| call.args.clone().any(|asked| asked.eq_ignore_ascii_case(name.as_bytes()));
    let wants_all =
        call.args.len() == 0 || ["all", "default", "everything"].into_iter().any(is_named);
    let asked = sections.iter().filter(|(name, _)| wants_all || is_named(name));
    call.answer(
        asked
            .map(|(name, text)| format!("# {name}\r\n{text}\r\n"))
            .collect::<Vec<_>>()
            .join("\r\n"),
    )
}
