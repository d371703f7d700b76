//! The proxy.

use crate::common::wait_until;
use crate::support::Server;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener};
use std::process::{Command, Stdio};

fn certificate(name: &str) -> String {
    format!("{}/tests/certificates/{name}.pem", env!("CARGO_MANIFEST_DIR"))
}

fn proxy(options: &[&str]) -> (Server, TcpListener) {
    let upstream = TcpListener::bind("127.0.0.1:0").unwrap();
    let to = upstream.local_addr().unwrap().to_string();
    (Server::start("proxy", &[&["--to", &to], options].concat()), upstream)
}

#[test]
fn each_direction_ends_by_itself_and_nothing_is_left() {
    let (proxy, upstream) = proxy(&[]);
    let descriptors = proxy.descriptors();
    let mut client = proxy.connect();
    client.send("question");
    client.finish();
    let mut far = upstream.accept().unwrap().0;
    assert_eq!(std::io::read_to_string(&far).unwrap(), "question");
    far.write_all(b"answer").unwrap();
    drop(far);
    assert_eq!(client.rest(), b"answer");
    wait_until("both connections are closed", || proxy.descriptors() == descriptors);
}

#[test]
fn a_reader_that_is_behind_holds_the_sender_back() {
    let (proxy, upstream) = proxy(&[]);
    let client = proxy.connect();
    let far = upstream.accept().unwrap().0;
    let sent = client.send_until_held_back(&vec![7; 256 << 20]);
    client.finish();
    assert_eq!(std::io::copy(&mut &far, &mut std::io::sink()).unwrap(), sent as u64);
    assert!(sent < 256 << 20 && proxy.peak_memory() < 16 << 20);
}

#[test]
fn a_server_that_is_down_costs_only_that_connection() {
    let (mut proxy, upstream) = proxy(&[]);
    let address = upstream.local_addr().unwrap().to_string();
    drop(upstream);
    assert_eq!(proxy.connect().rest(), b"");
    let complaint = proxy.complaint().unwrap();
    assert!(complaint.contains(&address) && complaint.contains("refused"), "{complaint}");
    assert!(proxy.is_running());
}

#[test]
#[ignore = "needs openssl"]
fn openssl_reaches_the_server_through_tls() {
    let (proxy, upstream) =
        proxy(&["--cert", &certificate("localhost"), "--key", &certificate("key")]);
    for version in ["-tls1_2", "-tls1_3"] {
        let mut openssl = Command::new("openssl")
            .args([
                "s_client",
                "-quiet",
                version,
                "-verify_return_error",
                "-verify_hostname",
                "localhost",
            ])
            .args(["-CAfile", &certificate("authority"), "-connect", &proxy.address.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        openssl.stdin.take().unwrap().write_all(b"ping").unwrap();
        let (mut far, mut request) = (upstream.accept().unwrap().0, [0; 4]);
        far.read_exact(&mut request).unwrap();
        far.write_all(b"pong").and(far.shutdown(Shutdown::Write)).unwrap();
        let output = openssl.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert_eq!((&request, &output.stdout[..]), (b"ping", &b"pong"[..]));
    }
}

#[test]
fn a_client_that_is_reset_while_both_directions_are_full_leaves_nothing() {
    let echo = Server::start("echo", &[]);
    let proxy = Server::start("proxy", &["--to", &echo.address.to_string()]);
    let descriptors = echo.descriptors();
    let client = proxy.connect();
    client.send_until_held_back(format!("{}\n", "x".repeat(1023)).repeat(128 << 10).as_bytes());
    drop(client);
    wait_until("the server's connection is closed", || echo.descriptors() == descriptors);
}
