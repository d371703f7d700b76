//! Opening a WebSocket, and whose pages may.
#![cfg(feature = "websocket")]

use lenore_filters::http::{HttpClient, HttpServer, Request};
use lenore_filters::websocket::{Message, Offer, WebSocket, is_addressed_directly, is_same_origin};
use lenore_filters::{Decoder, Filter, Put};
use tungstenite::client::IntoClientRequest;
use tungstenite::handshake::client::generate_request;
use tungstenite::handshake::derive_accept_key;

/// The example of RFC 6455.
const HANDSHAKE: &str = "GET /chat HTTP/1.1\r\nHost: example.com\r\nUpgrade: websocket\r\n\
    Connection: Upgrade\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\
    Origin: http://example.com\r\nSec-WebSocket-Version: 13\r\n\r\n";

fn written(filter: &mut impl Filter, item: impl Put) -> String {
    let mut wire = Vec::new();
    filter.put(item.item(), &mut wire).unwrap();
    String::from_utf8(wire).unwrap()
}

fn with_request<T>(wire: impl AsRef<[u8]>, look: impl FnOnce(&Request) -> T) -> T {
    let mut server = Decoder::new(HttpServer::default());
    server.feed(wire);
    server.next_with(|request| look(&request)).unwrap().unwrap()
}

fn answer(wire: impl AsRef<[u8]>) -> String {
    let response = with_request(wire, |request| match WebSocket::accept(request) {
        Ok((response, _)) | Err(response) => response,
    });
    written(&mut HttpServer::default(), response)
}

/// Makes the offer, and has it judge the response that `respond` makes of its request.
fn confirm(offer: &Offer, respond: impl FnOnce(&str) -> String) -> Result<WebSocket, String> {
    let mut client = Decoder::new(HttpClient::default());
    let request = written(client.filter_mut(), offer.request("example.com", "/chat"));
    client.feed(respond(&request));
    let verdict = client.next_with(|response| offer.confirm(&response)).unwrap().unwrap();
    verdict.map_err(|error| error.to_string())
}

#[test]
fn the_key_is_answered_as_the_rfc_and_tungstenite_say() {
    let response = answer(HANDSHAKE);
    assert!(response.starts_with("HTTP/1.1 101 "), "{response}");
    assert!(response.contains("accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n"), "{response}");

    let (request, key) =
        generate_request("ws://example.com/".into_client_request().unwrap()).unwrap();
    assert!(answer(request).contains(&derive_accept_key(key.as_bytes())));
}

#[test]
fn each_change_to_a_handshake_gets_its_status() {
    let cases = [
        ("Connection: Upgrade", "connection: keep-alive, UPGRADE", 101),
        ("websocket", "WebSocket", 101),
        ("Origin: http://example.com\r\n", "", 101),
        ("http://example.com", "http://foreign.test", 403),
        ("Connection: Upgrade", "Connection: keep-alive", 426),
        ("websocket", "h2c", 426),
        ("Version: 13", "Version: 8", 426),
        ("GET", "POST", 400),
        ("HTTP/1.1", "HTTP/1.0", 400),
        ("dGhl", "", 400),
        ("dGhl", "d!hl", 400),
        ("Sec-WebSocket-Key", "Other", 400),
        ("Origin", "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\nOrigin", 400),
    ];
    for (from, to, status) in cases {
        let response = answer(HANDSHAKE.replace(from, to));
        assert!(response.starts_with(&format!("HTTP/1.1 {status} ")), "{to}: {response}");
        assert_eq!(response.contains("sec-websocket-version: 13"), status == 426);
    }
}

#[test]
fn any_origin_can_be_let_in() {
    let foreign = HANDSHAKE.replace("http://example.com", "http://foreign.test");
    assert!(with_request(foreign, |request| WebSocket::accept_any_origin(request).is_ok()));
}

#[test]
fn an_origin_is_the_same_only_with_the_same_host_and_port() {
    let is_same = |(host, origin)| {
        with_request(
            format!("GET / HTTP/1.1\r\nHost: {host}\r\nOrigin: {origin}\r\n\r\n"),
            is_same_origin,
        )
    };
    for pair in [
        ("a.test", "http://a.test"),
        ("A.test:443", "https://a.test"),
        ("a.test:7001", "http://a.test:7001"),
        ("[::1]:7001", "http://[::1]:7001"),
    ] {
        assert!(is_same(pair), "{pair:?}");
    }
    for pair in [
        ("a.test:7001", "http://a.test"),
        ("a.test:7001", "http://a.test:7002"),
        ("a.test:443", "http://a.test"),
        ("a.test", "http://a.test.b.test"),
        ("a.test", "http://b.a.test"),
        ("a.test", "file://a.test"),
        ("a.test", "null"),
        ("a.test", ""),
    ] {
        assert!(!is_same(pair), "{pair:?}");
    }
}

#[test]
fn only_addresses_and_localhost_are_direct() {
    let is_direct = |host| {
        with_request(format!("GET / HTTP/1.1\r\nHost: {host}\r\n\r\n"), is_addressed_directly)
    };
    for host in ["127.0.0.1", "192.0.2.1:7001", "[::1]", "[::1]:7001", "localhost", "LocalHost:80"]
    {
        assert!(is_direct(host), "{host}");
    }
    for host in ["a.test", "127.0.0.1.a.test:80", "localhost.a.test", "[a.test]", "localhost:a"] {
        assert!(!is_direct(host), "{host}");
    }
}

#[test]
fn an_offer_is_confirmed_only_by_the_answer_that_it_asked_for() {
    let offer = Offer::default().protocol("chat").protocol("superchat");
    let changed = |from, to| confirm(&offer, |request| answer(request).replacen(from, to, 1));
    assert!(changed("", "").is_ok());
    assert!(changed("\r\n", "\r\nSec-WebSocket-Protocol: superchat\r\n").is_ok());
    for (from, to, why) in [
        ("101 Switching Protocols", "403 Forbidden\r\nContent-Length: 0", "403 Forbidden"),
        ("upgrade: websocket", "upgrade: h2c", "another protocol"),
        ("accept: ", "accept: x", "does not answer the key"),
        ("\r\n", "\r\nSec-WebSocket-Extensions: permessage-deflate\r\n", "an extension"),
        ("\r\n", "\r\nSec-WebSocket-Protocol: other\r\n", "a subprotocol"),
    ] {
        let error = changed(from, to).unwrap_err();
        assert!(error.contains(why), "{error}");
    }
}

#[test]
fn each_offer_has_its_own_key_and_lists_its_protocols() {
    let request = |offer: Offer| written(&mut HttpClient::default(), offer.request("a.test", "/"));
    assert_ne!(request(Offer::default()), request(Offer::default()));
    assert!(request(Offer::default().protocol("a").protocol("b")).contains("protocol: a, b\r\n"));
}

#[test]
fn a_message_right_behind_the_handshake_survives_the_switch_at_every_cut() {
    let mut wire = HANDSHAKE.as_bytes().to_vec();
    WebSocket::client().put("early".item(), &mut wire).unwrap();
    for cut in HANDSHAKE.len()..=wire.len() {
        let mut http = Decoder::new(HttpServer::default());
        http.feed(&wire[..cut]);
        let accepted = http.next_with(|request| WebSocket::accept(&request).ok());
        let mut socket = http.switch(accepted.unwrap().flatten().unwrap().1);
        socket.feed(&wire[cut..]);
        assert_eq!(socket.next_with(|it| it == Message::Text("early")).unwrap(), Some(true));
    }
}
