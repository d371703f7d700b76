//! The same seeded commands to ringd and to a real Redis, whose answers must be equal.

use super::{Client, frame, ringd};
use crate::common::{Folder, wait_until};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

struct Redis(Child);

impl Drop for Redis {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// `K` is a key, `V` a value, `N` a number, `E` an end, `T` a timeout and `G` a pattern.
const SHAPES: &[&str] = &[
    "RPUSH K V",
    "RPUSH K V V V V",
    "LPUSH K V",
    "lpush K V V V",
    "LPOP K",
    "RPOP K",
    "LPOP K N",
    "RPOP K N",
    "LLEN K",
    "LINDEX K N",
    "LRANGE K N N",
    "LRANGE K 0 -1",
    "LSET K N V",
    "LTRIM K N N",
    "LREM K N V",
    "LMOVE K K E E",
    "RPOPLPUSH K K",
    "BLPOP K K K T",
    "BRPOP K K T",
    "BLMOVE K K E E T",
    "BRPOPLPUSH K K T",
    "DEL K K",
    "EXISTS K K K",
    "TYPE K",
    "DBSIZE",
    "KEYS G",
    "SCAN 0 COUNT 1000 MATCH G",
    "SCAN 0 COUNT 1000 TYPE V",
    "SCAN E",
    "SCAN 0 COUNT 0",
    "MULTI",
    "EXEC",
    "EXEC",
    "DISCARD",
    "PING",
    "PING V",
    "ECHO V",
    "AUTH V",
    "AUTH default V",
    "AUTH E V",
    "SELECT 0",
    "CLIENT SETNAME V",
    "CLIENT GETNAME",
    "HELLO E",
    "NOSUCH E N",
];

fn choices(hole: &str) -> &'static [&'static [u8]] {
    match hole {
        "K" => &[b"a", b"a", b"a/b", b"a/", b"", b"k \r\n\0\xff"],
        "V" => &[b"x", b"x", b"y", b"", b"12", b"list", b"\xfe\r\n"],
        "N" => &[
            b"0",
            b"1",
            b"2",
            b"5",
            b"-1",
            b"-2",
            b"-7",
            b"100",
            b"-100",
            b"9223372036854775807",
            b"-9223372036854775808",
            b"01",
            b"1.5",
            b"",
        ],
        "E" => &[b"LEFT", b"left", b"RIGHT", b"Right", b"up"],
        "T" => &[b"0.002", b"0.002", b"2e-3", b"-1", b"soon", b"", b"nan"],
        "G" => &[b"*", b"a*", b"?", b"*b", b"[a-c]/*", b"[^a]*", b"a\\/*", b"*/*?", b"[a", b""],
        _ => &[],
    }
}

/// Keys come in each server's own order.
fn sorted(answer: &str) -> Vec<char> {
    let mut characters: Vec<_> = answer.chars().collect();
    characters.sort_unstable();
    characters
}

#[test]
#[ignore = "needs redis-server 7.0"]
fn answers_and_errors_equal_those_of_redis() {
    let folder = Folder::new();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut command = Command::new("redis-server");
    command.args([
        "--bind",
        "127.0.0.1",
        "--port",
        &address.port().to_string(),
        "--save",
        "",
        "--hz",
        "500",
    ]);
    let _redis = Redis(command.current_dir(&folder.0).stdout(Stdio::null()).spawn().unwrap());
    wait_until("Redis listens", || TcpStream::connect(address).is_ok());
    let ((_server, mut ours, _), mut theirs) = (ringd(&[]), Client::connect(address));

    let mut state = 0x1845_u64;
    let mut below = |bound: usize| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    let mut is_in_transaction = false;
    for number in 0..20_000 {
        let shape = SHAPES[below(SHAPES.len())];
        let lists_keys = shape.starts_with("KEYS") || shape.starts_with("SCAN");
        // Redis checks a subcommand's arity when it is queued; we do so when it runs.
        if is_in_transaction && (lists_keys || shape.starts_with("CLIENT")) {
            continue;
        }
        let fill = |hole: &'static str| match choices(hole) {
            [] => hole.as_bytes(),
            choices => choices[below(choices.len())],
        };
        let mut words: Vec<_> = shape.split(' ').map(fill).collect();
        match below(25) {
            0 if words.len() > 1 && !shape.starts_with(['B', 'H', 'S']) => _ = words.pop(),
            1 => words.push(b"extra"),
            _ => {}
        }
        let [got, expected] = [&mut ours, &mut theirs].map(|client| {
            client.send(frame(&words));
            client.answer()
        });
        let shown: Vec<_> = words.iter().map(|word| word.escape_ascii().to_string()).collect();
        assert!(
            got == expected || (lists_keys && sorted(&got) == sorted(&expected)),
            "{number} {shown:?}\n{got}\n{expected}"
        );
        is_in_transaction = match shape {
            "MULTI" => is_in_transaction || got == "+OK",
            "DISCARD" => is_in_transaction && got != "+OK",
            _ => is_in_transaction && shape != "EXEC",
        };
    }
}
