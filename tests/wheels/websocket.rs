//! A wheel that switches from HTTP to WebSocket, on either side.

use crate::support::{Probe, Rig, tcp_pair};
use lenore::http::{HttpClient, HttpServer};
use lenore::prelude::*;
use lenore::websocket::{Close, Offer, WebSocket};

fn serve_echoes(io: &ReadWrite<Probe>) {
    io.input(HttpServer::default(), |me, _, request| match WebSocket::accept(&request) {
        Ok((response, filter)) => {
            me.io().put(response);
            me.io().input(filter, |me, _, message| me.io().put(message));
        }
        Err(refusal) => me.io().put(refusal),
    });
}

#[test]
fn a_client_and_a_server_talk_and_both_close_after_the_close_handshake() {
    let (mut rig, (server, client)) = (Rig::new(), tcp_pair());
    rig.attach(server.into(), serve_echoes);
    rig.attach(client.socket.into(), |io| {
        let offer = Offer::default();
        let request = offer.request("localhost", "/");
        io.input(HttpClient::default(), move |me, _, response| -> Result {
            let io = &me.wheels[1];
            io.input(offer.confirm(&response)?, |me, _, message| me.note(format!("{message:?}")));
            io.put("text");
            io.put([1, 2]);
            Ok(())
        });
        io.put(request);
    });
    rig.expect(&[r#"Text("text")"#, "Binary([1, 2])"]);

    rig.act(|me, _| {
        me.wheels[1].on_close(|me, _| -> Result {
            let close = me.wheels[1].filter::<WebSocket>()?.with(|it| it.peer_close().cloned());
            assert_eq!(close, Some(Close::NORMAL.because("done")));
            me.note("closed");
            Ok(())
        });
        me.wheels[1].put(Close::NORMAL.because("done"));
    });
    rig.expect(&["closed", "closed"]);
}

#[test]
fn frames_in_the_same_packet_as_the_handshake_are_answered_in_order() {
    let mut rig = Rig::new();
    let mut peer = rig.connect(serve_echoes);
    let head = b"GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
        Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";
    peer.send(
        [&head[..], b"\x81\x81\0\0\0\0a", b"\x89\x81\0\0\0\0b", b"\x88\x80\0\0\0\0"].concat(),
    );
    assert!(peer.rest(&mut rig).ends_with(b"\r\n\r\n\x81\x01a\x8A\x01b\x88\x00"));
    rig.expect(&["closed"]);
}
