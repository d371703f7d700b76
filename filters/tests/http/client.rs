//! What a client writes, and makes of its input.

use crate::support::*;
use lenore_filters::http::{ClientRequest, End, Part, Version, types};
use lenore_filters::{Decoder, Filter, Flow, HttpClient};

const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi";

fn request(method: &str) -> ClientRequest {
    ClientRequest::new(method, "h", "/")
}

/// Each response, and then the error if there is one, for input that ends.
fn responses(requests: &[ClientRequest], input: &str) -> Vec<String> {
    let (mut client, mut seen) = (Decoder::new(HttpClient::default()), Vec::new());
    requests.iter().for_each(|request| drop(put(&mut client, request)));
    client.feed(input);
    client.end();
    let result =
        client.for_each(|it| seen.push(format!("{} {}", it.status().as_u16(), text(it.body()))));
    seen.extend(result.err().map(|_| "error".into()));
    seen
}

#[test]
fn requests_are_framed() {
    let mut client = Decoder::new(HttpClient::default());
    assert_eq!(put(&mut client, request("GET")), "GET / HTTP/1.1\r\nhost: h\r\n\r\n");
    assert!(put(&mut client, request("POST")).ends_with("h\r\ncontent-length: 0\r\n\r\n"));
    assert!(put(&mut client, request("PUT").streamed()).ends_with("chunked\r\n\r\n"));
    assert_eq!(put(&mut client, "hi") + &put(&mut client, End), "2\r\nhi\r\n0\r\n\r\n");

    let theirs = types::Request::post("http://user:secret@h:81?q").body("hi").unwrap();
    let wire = "POST /?q HTTP/1.1\r\nhost: h:81\r\ncontent-length: 2\r\n\r\nhi";
    assert_eq!(put(&mut client, theirs), wire);
}

#[test]
fn a_request_cannot_break_out_of_its_lines() {
    let mut client = Decoder::new(HttpClient::default());
    for request in [
        ClientRequest::get("h", "/ HTTP/1.1\r\na: b"),
        ClientRequest::get("h", ""),
        ClientRequest::get("h\r\na: b", "/"),
        request("GET /"),
        request("GET").header("a", "\r"),
        request("PUT").version(Version::HTTP_10).streamed(),
    ] {
        assert!(try_put(&mut client, &request).is_err(), "{request:?}");
    }
    assert!(try_put(&mut client, types::Request::get("/no-host").body("").unwrap()).is_err());
}

#[test]
fn the_request_and_the_status_decide_whether_a_body_follows() {
    let input = format!(
        "{}HTTP/1.1 304 \r\nContent-Length: 9\r\n\r\nHTTP/1.1 103 Hints\r\n\r\n{OK}HTTP/1.0 200\r\n\r\nto the end",
        OK.trim_end_matches("hi")
    );
    let requests = ["HEAD", "GET", "GET", "GET"].map(request);
    assert_eq!(responses(&requests, &input), ["200 ", "304 ", "200 hi", "200 to the end"]);
}

#[test]
fn continue_is_given_only_to_a_request_that_expects_it() {
    let input = format!("{}{OK}", "HTTP/1.1 100 Continue\r\n\r\n".repeat(2));
    assert_eq!(responses(&[request("PUT")], &input), ["200 hi"]);
    let expecting = request("PUT").header("expect", "100-continue");
    assert_eq!(responses(&[expecting], &input), ["100 ", "200 hi"]);
}

#[test]
fn missing_surplus_and_ambiguous_responses_are_errors() {
    let two = ["GET", "GET"].map(request);
    assert_eq!(responses(&two, OK), ["200 hi", "error"]);
    assert_eq!(responses(&two[..1], &OK.repeat(2)), ["200 hi", "error"]);
    let closing = OK.replace("OK", "OK\r\nConnection: close");
    assert_eq!(responses(&two, &format!("{closing}{OK}")), ["200 hi", "error"]);
    let ambiguous = OK.replace("OK", "OK\r\nTransfer-Encoding: chunked");
    for input in [&OK[..OK.len() - 1], &ambiguous, "HTTP/1.1 099 Low\r\n\r\n"] {
        assert_eq!(responses(&two[..1], input), ["error"]);
    }
}

#[test]
fn a_closing_response_is_over_only_after_its_last_part() {
    let mut client = Decoder::new(HttpClient::streaming());
    put(&mut client, request("GET").header("connection", "close"));
    client.feed(OK);
    let reason = client.next_with(|part| matches!(part, Part::Head(it) if it.reason() == "OK"));
    assert_eq!(reason.unwrap(), Some(true));
    assert_eq!(client.next_with(|part| matches!(part, Part::Body(b"hi"))).unwrap(), Some(true));
    assert_eq!(client.filter_mut().flow(), Flow::Open);
    assert_eq!(client.next_with(|part| matches!(part, Part::End)).unwrap(), Some(true));
    assert_eq!(client.filter_mut().flow(), Flow::Over);
}

#[test]
fn an_upgrade_leaves_the_next_protocols_bytes() {
    let mut client = Decoder::new(HttpClient::default());
    put(&mut client, request("GET").header("upgrade", "demo"));
    client.feed("HTTP/1.1 101 Switching\r\nUpgrade: demo\r\n\r\n\r\nraw");
    let owned = client.next_with(|it| types::Response::try_from(it).unwrap()).unwrap().unwrap();
    assert_eq!(owned.headers()["upgrade"], "demo");
    client.for_each(|it| panic!("{it:?}")).unwrap();
    assert_eq!(client.pending(), b"\r\nraw");
}
