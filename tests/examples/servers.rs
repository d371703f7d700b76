//! What every server example does.

use crate::support::{Server, example};
use rustix::process::Signal;
use std::net::TcpListener;

const SERVERS: &[&str] = &[
    "chat",
    "echo",
    "ringd",
    #[cfg(feature = "http")]
    "httpd",
];

#[test]
fn help_shows_that_the_default_address_is_on_loopback() {
    for &name in SERVERS {
        let output = example(name).arg("--help").output().unwrap();
        let help = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success());
        assert!(help.contains("--listen <ADDR>") && help.contains("default: 127.0.0.1:"), "{help}");
    }
}

#[test]
fn a_taken_port_is_said_plainly() {
    let holder = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = holder.local_addr().unwrap().to_string();
    for &name in SERVERS {
        let output = example(name).args(["--listen", &address]).output().unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), error.lines().count()), (Some(1), 1), "{error}");
        assert!(error.contains(&address) && error.contains("already in use"), "{error}");
        assert_eq!(output.stdout, b"");
    }
}

#[test]
fn a_malformed_address_is_named() {
    for &name in SERVERS {
        let output = example(name).args(["--listen", "127.0.0.1:port"]).output().unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(error.contains("cannot listen on 127.0.0.1:port"), "{error}");
    }
}

#[test]
fn term_and_int_end_it_quietly_with_status_zero() {
    for &name in SERVERS {
        for signal in [Signal::TERM, Signal::INT] {
            let mut server = Server::start(name, &[]);
            let mut client = server.connect();
            client.send(if name == "httpd" { "GET / HTTP/1.1\nHost: h\n\n" } else { "hello\n" });
            client.line();
            server.signal(signal);
            client.rest();
            assert_eq!(server.wait().code(), Some(0), "{name} on {signal:?}");
            assert_eq!(server.complaint(), None);
        }
    }
}

#[test]
fn term_works_as_soon_as_the_address_is_printed() {
    for &name in SERVERS {
        let mut server = Server::start(name, &[]);
        server.signal(Signal::TERM);
        assert_eq!(server.wait().code(), Some(0));
    }
}
