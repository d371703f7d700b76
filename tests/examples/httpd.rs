//! The web server.

use crate::common::wait_until;
use crate::support::{MIB, Server};
use lenore::http::{ClientRequest, HttpClient};
use lenore::{Decoder, Filter, Put};
use std::io::Read;
use std::process::Command;

/// Pipelines the requests, shuts down the sending side, and returns each status and body.
fn exchange(server: &Server, requests: &[ClientRequest]) -> Vec<(u16, Vec<u8>)> {
    let (mut decoder, mut wire) = (Decoder::new(HttpClient::default()), Vec::new());
    requests.iter().for_each(|it| decoder.filter_mut().put(it.item(), &mut wire).unwrap());
    let (mut client, mut answers) = (server.connect(), Vec::new());
    client.send(wire);
    client.finish();
    decoder.feed(client.rest());
    decoder.end();
    decoder.for_each(|it| answers.push((it.status().as_u16(), it.body().to_vec()))).unwrap();
    answers
}

fn request(method: &str, target: &str) -> ClientRequest {
    ClientRequest::new(method, "localhost", target)
}

#[test]
fn pipelined_answers_stay_in_order_behind_a_download_and_a_late_one() {
    let cases = [
        (request("GET", "/zeros?10000000"), 200, &vec![0; 10_000_000][..]),
        (request("GET", "/later"), 200, b"Sorry to keep you.\n"),
        (request("HEAD", "/zeros?18446744073709551615"), 200, b""),
        (request("POST", "/echo").body(b"raven"), 200, b"raven"),
        (request("GET", "/zeros?0"), 200, b""),
        (request("GET", "/zeros?x"), 400, b"Say how many, as in /zeros?1000.\n"),
        (request("DELETE", "/"), 405, b""),
        (request("GET", "/nothing"), 404, b"No such page.\n"),
        (request("GET", "/hello"), 200, b"Hello, world!\n"),
        (request("GET", "/zeros?1000000"), 200, &vec![0; 1_000_000]),
    ];
    let answers = exchange(&Server::start("httpd", &[]), &cases.each_ref().map(|it| it.0.clone()));
    assert_eq!(answers.len(), cases.len());
    for ((status, body), case) in answers.iter().zip(&cases) {
        assert!((*status, &body[..]) == (case.1, case.2), "{:?} got {status}", case.0);
    }
}

#[test]
fn an_endless_download_takes_little_memory_and_ends_with_its_client() {
    let server = Server::start("httpd", &[]);
    exchange(&server, &[request("GET", "/hello")]);
    let (client, memory) = (server.connect(), server.peak_memory());
    client.send("GET /zeros?18446744073709551615 HTTP/1.1\r\nHost: h\r\n\r\n");
    let copied = std::io::copy(&mut client.socket().take(200 << 20), &mut std::io::sink());
    assert_eq!(copied.unwrap(), 200 << 20);
    assert!(server.peak_memory() < memory + 4 * MIB);
    let descriptors = server.descriptors();
    drop(client);
    wait_until("the connection is closed", || server.descriptors() < descriptors);
    assert_eq!(exchange(&server, &[request("GET", "/")])[0].0, 200);
}

#[test]
fn a_bad_request_costs_only_its_connection() {
    let server = Server::start("httpd", &[]);
    let mut client = server.connect();
    client.send("GET /hello HTTP/1.1\r\nHost: h\r\n\r\nGET / HTTP/1.1\r\n\r\n");
    let statuses: Vec<_> =
        client.rest_lines().into_iter().filter(|it| it.starts_with("HTTP")).collect();
    assert_eq!(statuses, ["HTTP/1.1 200 OK", "HTTP/1.1 400 Bad Request"]);
    assert!(server.complaint().unwrap().contains("Host"));
    assert_eq!(exchange(&server, &[request("GET", "/")])[0].0, 200);
}

#[test]
#[ignore = "needs curl"]
fn curl_is_served() {
    let server = Server::start("httpd", &[]);
    let curl = |options: &[&str], path: &str| {
        let url = format!("http://{}{path}", server.address);
        let mut command = Command::new("curl");
        command.args(["-qsSf", "--noproxy", "*", "--max-time", "30"]).args(options).arg(url);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    assert_eq!(
        curl(&["-w", "%{num_connects}"], "/hello?[1-2]"),
        "Hello, world!\n1Hello, world!\n0"
    );
    assert!(curl(&["--head"], "/hello").ends_with("content-length: 14\r\n\r\n"));
    assert_eq!(curl(&[], "/zeros?5000000").len(), 5_000_000);
    assert_eq!(curl(&["--http1.0"], "/zeros?5000000").len(), 5_000_000);
    let upload =
        ["-i", "-d", "raven", "-H", "Transfer-Encoding: chunked", "-H", "Expect: 100-continue"];
    let echoed = curl(&upload, "/echo");
    assert!(echoed.starts_with("HTTP/1.1 100 ") && echoed.ends_with("\r\n\r\nraven"), "{echoed}");
}
