//! The ring server.

mod real_clients;
mod twin;

use crate::common::{Folder, TIMEOUT, wait_until};
use crate::support::{Server, example};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};

/// A RESP client that shows answers as text.
struct Client(BufReader<TcpStream>);

fn frame(words: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let bulk = |word: &[u8]| [format!("${}\r\n", word.len()).as_bytes(), word, b"\r\n"].concat();
    let words = words.iter().map(|word| bulk(word.as_ref()));
    [format!("*{}\r\n", words.len()).into_bytes()].into_iter().chain(words).flatten().collect()
}

impl Client {
    fn connect(address: SocketAddr) -> Self {
        let socket = TcpStream::connect(address).unwrap();
        socket.set_read_timeout(Some(TIMEOUT)).and(socket.set_nodelay(true)).unwrap();
        Self(BufReader::new(socket))
    }

    fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.get_ref().write_all(bytes.as_ref()).unwrap();
    }

    fn answer(&mut self) -> String {
        let mut line = String::new();
        if self.0.read_line(&mut line).unwrap_or(0) == 0 {
            return "closed".into();
        }
        let line = line.strip_suffix("\r\n").unwrap();
        match (line.as_bytes()[0], line[1..].parse::<usize>()) {
            (b'*', Ok(len)) => {
                format!("[{}]", (0..len).map(|_| self.answer()).collect::<Vec<_>>().join(" "))
            }
            (b'$', Ok(len)) => {
                let mut bytes = vec![0; len + 2];
                self.0.read_exact(&mut bytes).unwrap();
                format!("'{}'", bytes[..len].escape_ascii())
            }
            _ => line.into(),
        }
    }

    fn ask(&mut self, inline: &str) -> String {
        self.send(format!("{inline}\r\n"));
        self.answer()
    }

    #[track_caller]
    fn expect(&mut self, script: &[(&str, &str)]) {
        script
            .iter()
            .for_each(|(inline, answer)| assert_eq!(self.ask(inline), *answer, "{inline}"));
    }

    /// Sends a blocking command, and waits until the server has read it.
    fn block(&mut self, inline: &str) {
        assert_eq!(self.ask(&format!("PING\r\n{inline}")), "+PONG");
    }
}

fn ringd(options: &[&str]) -> (Server, Client, Client) {
    let server = Server::start("ringd", options);
    let [one, other] = [(); 2].map(|()| Client::connect(server.address));
    (server, one, other)
}

#[test]
fn each_ring_operation_is_a_command_on_the_same_lists() {
    ringd(&[]).1.expect(&[
        ("RNPUSH a b c", ":2"),
        ("RNUNSHIFT a a", ":3"),
        ("RNROTF a", "+OK"),
        ("LRANGE a 0 -1", "['b' 'c' 'a']"),
        ("RNROTB a 3000000000002", "+OK"),
        ("RNGET a", "'c'"),
        ("RNPOP a", "'b'"),
        (
            "RNIOV SHIFT none PUSHCARRIED a/b SHIFT a PUSHCARRIED a/b SIZE a",
            "[-ERR no such key -ERR no earlier step has left a value to carry 'c' :1 :1]",
        ),
        ("RNIOV CLEAR a FLY a", "-ERR step 2 is no ring operation"),
        ("RPUSH a-z 1 2", ":2"),
        ("RNLIST a", "[['a' :1] ['a/b' :1]]"),
        ("RNLIST '' AFTER a COUNT 1", "[['a-z' :2]]"),
        ("RNCLEAR a", ":1"),
        ("RNSHIFT a", "$-1"),
        ("RNREMOVE a", ":1"),
        ("RNSIZE a-z", ":2"),
    ]);
}

#[test]
fn blocked_clients_are_served_in_order_and_then_go_on_with_their_pipeline() {
    let (server, mut first, mut second) = ringd(&[]);
    first.block("BLPOP none jobs 0\r\nRNWAIT none 0.01\r\nECHO after");
    second.block("BLMOVE jobs doing LEFT RIGHT 0");
    let mut boss = Client::connect(server.address);
    boss.expect(&[
        ("MULTI", "+OK"),
        ("RPUSH jobs a b c", "+QUEUED"),
        ("LLEN jobs", "+QUEUED"),
        ("EXEC", "[:3 :3]"),
    ]);
    assert_eq!(
        [first.answer(), first.answer(), first.answer(), second.answer()],
        ["['jobs' 'a']", "*-1", "'after'", "'b'"]
    );
    boss.expect(&[("LRANGE jobs 0 -1", "['c']"), ("LRANGE doing 0 -1", "['b']")]);
}

#[test]
fn the_end_of_input_cancels_a_blocking_pop_at_once() {
    let (_server, mut gone, mut boss) = ringd(&[]);
    gone.block("BLPOP jobs 0\r\nPING");
    gone.0.get_ref().shutdown(Shutdown::Write).unwrap();
    assert_eq!(gone.answer(), "closed");
    boss.expect(&[("RPUSH jobs a", ":1"), ("LPOP jobs", "'a'")]);
}

#[test]
fn a_lease_returns_when_it_ends_or_its_client_goes() {
    let (_server, mut worker, mut boss) = ringd(&[]);
    worker.expect(&[("RNLEASE jobs 0", "*-1"), ("RPUSH jobs a b", ":2")]);
    let lease = worker.ask("RNLEASE jobs 0");
    let id = lease.strip_prefix("[:").and_then(|rest| rest.strip_suffix(" 'a']")).unwrap();
    assert!(boss.ask(&format!("RNACK {id}")).starts_with("-ERR the lease"));
    assert_eq!(worker.ask(&format!("RNACK {id}")), "+OK");
    assert!(worker.ask("RNLEASE jobs 0.01").ends_with("'b']"));
    assert!(worker.ask("RNLEASE jobs 0 0").ends_with("'b']"));
    boss.block("BLPOP jobs 0");
    drop(worker);
    assert_eq!(boss.answer(), "['jobs' 'b']");
}

#[test]
fn a_pipeline_that_is_written_whole_before_reading_is_answered() {
    let (_server, mut client, _) = ringd(&[]);
    let word = "x".repeat(64 << 10);
    client.send(frame(&["ECHO", &word]).repeat(400));
    client.0.get_ref().shutdown(Shutdown::Write).unwrap();
    assert_eq!(
        std::io::copy(&mut client.0, &mut std::io::sink()).unwrap(),
        400 * (word.len() as u64 + 10)
    );
}

#[test]
fn the_limit_and_quotas_refuse_inserts_and_bound_the_process() {
    let (server, mut client, _) = ringd(&["--max-memory", "16m", "--quota", "small=1K"]);
    let before = server.peak_memory();
    assert!(
        client
            .ask(&format!("RPUSH small/a {}", "x".repeat(1024)))
            .starts_with("-OOM the quota of 1024 bytes for \"small\"")
    );
    let mut keys = (0..).map(|n| frame(&["RPUSH", &format!("key/{n}"), ""]));
    wait_until("the rings are full", || {
        client.send(keys.by_ref().take(1000).flatten().collect::<Vec<_>>());
        (0..1000).map(|_| client.answer()).filter(|answer| answer.starts_with("-OOM")).count() > 0
    });
    assert!(server.peak_memory() - before < 20 << 20);
    client.expect(&[("LPOP key/0", "''"), ("RPUSH key/0 ''", ":1")]);
}

#[test]
fn one_kind_of_filling_after_another_stays_within_the_limit() {
    let (server, mut client, _) = ringd(&["--max-memory", "16m"]);
    let before = server.peak_memory();
    for value in ["x".repeat(100), String::new()] {
        let push = frame(&[&["RPUSH", "ring"][..], &[&*value; 1000]].concat());
        wait_until("the rings are full", || {
            client.send(&push);
            client.answer().starts_with("-OOM")
        });
        // What is allocated last keeps the heap from simply shrinking.
        client.expect(&[("LTRIM ring -1 -1", "+OK")]);
    }
    assert!(server.peak_memory() - before < 20 << 20);
}

#[test]
fn transactions_backlogs_and_unsent_answers_are_bounded() {
    let (server, mut client, mut other) = ringd(&[]);
    let push = frame(&["RPUSH", "big", &"x".repeat(1 << 20)]);
    client.send([b"MULTI\r\n", &push.repeat(40)[..]].concat());
    assert_eq!((0..41).filter(|_| client.answer().starts_with("-OOM")).count(), 1);
    assert!(client.ask("EXEC").starts_with("-EXECABORT"));

    client.block("BLPOP none 0");
    client.send(push.repeat(32));
    assert!(client.answer().starts_with("-OOM") && client.answer() == "closed");

    other.send([push, b"LINDEX big 0\r\n".repeat(200)].concat());
    while !server.complaint().unwrap().contains("bytes of output are waiting") {}
    Client::connect(server.address).expect(&[("LLEN big", ":1")]);
}

#[test]
fn a_password_guards_every_command() {
    let folder = Folder::new();
    let file = folder.0.join("password");
    std::fs::write(&file, "\u{feff}never more\r\n").unwrap();
    let (_server, mut client, mut stranger) = ringd(&["--password-file", file.to_str().unwrap()]);
    assert!(
        ["LLEN a", "MULTI", "HELLO 3"]
            .iter()
            .all(|command| client.ask(command).starts_with("-NOAUTH"))
    );
    for wrong in ["never", "'never morenever more'", "''", "root 'never more'"] {
        assert!(client.ask(&format!("AUTH {wrong}")).starts_with("-WRONGPASS"));
    }
    client.expect(&[
        ("AUTH 'never more'", "+OK"),
        (&format!("RPUSH a {}", "x".repeat(20_000)), ":1"),
    ]);
    assert_eq!(stranger.ask("*1\r\n$20000"), "-ERR Protocol error: invalid bulk length");
}

#[test]
fn it_will_not_listen_beyond_loopback_without_a_password() {
    let output = example("ringd").args(["--listen", "0.0.0.0:0"]).output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &b""[..]));
    assert!(String::from_utf8(output.stderr).unwrap().contains("--password-file"));
}

#[test]
fn a_connection_that_speaks_http_is_closed_before_its_body_runs() {
    let (server, mut client, _) = ringd(&[]);
    for method in ["POST", "GET", "PUT"] {
        let request = format!("{method} / HTTP/1.1\r\nHost: localhost\r\n\r\nRPUSH jobs evil");
        assert_eq!(Client::connect(server.address).ask(&request), "closed");
    }
    client.expect(&[("RPUSH jobs HTTP/1.1", ":1")]);
}

#[test]
fn answers_that_overflow_never_end_a_batch_in_mid_move() {
    let (_server, mut client, mut other) = ringd(&[]);
    client.send(frame(&["RPUSH", "todo", &"x".repeat(14 << 20)]).repeat(5));
    (0..5).for_each(|_| _ = client.answer());
    assert_eq!(
        client.ask(&format!("RNIOV{}", " SHIFT todo PUSHCARRIED doing".repeat(5))),
        "closed"
    );
    other.expect(&[("LLEN doing", ":5")]);
}
