//! `Server` and `Client` on real sockets. Their timing is tested on a virtual clock, in their crate.

use super::*;
use crate::support::{Peer, Probe};
use std::time::Duration;

fn greet(cx: &mut Cx<Probe>, io: ReadWrite<Probe>) -> Result<Probe> {
    io.input(Lines::default(), Probe::echo);
    io.put("hello");
    Probe::start(cx).map(|mut probe| {
        probe.wheels.push(io);
        probe
    })
}

fn start_client(rig: &mut Rig, address: String) {
    rig.act(move |me, cx| {
        let client =
            Client::connect(cx, &address, |_, _, io| io.input(Lines::default(), Probe::note_line));
        client.set_backoff(Backoff {
            first: Duration::from_millis(1),
            longest: Duration::from_millis(8),
        });
        client.on_failure(|_, _, _| ());
        client.on_loss(|me, _, error| me.note(error.map_or("ended", |_| "broken")));
        me.clients.push(client);
    });
}

#[test]
fn clients_over_the_limit_of_an_adopted_server_wait_in_the_backlog() {
    let (mut rig, listener) = (Rig::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let [mut first, mut second] = [(); 2].map(|()| Peer::connect(listener.local_addr().unwrap()));
    let factory = SocketFactory::new();
    rig.kernel.spawn(|cx| Ok(Server::adopt(cx, &factory, listener, greet)?.with_limit(1))).unwrap();
    first.expect(&mut rig, "hello\n");
    second.send("early\n");
    rig.expect_nothing();
    assert!(!second.sip(1) && second.received.is_empty());
    first.finish();
    second.expect(&mut rig, "hello\nearly\n");
}

#[test]
fn a_client_finds_a_unix_server_that_comes_late_and_again_after_its_restart() {
    let (mut rig, folder) = (Rig::new(), Folder::new());
    let address = folder.place("socket").1;
    start_client(&mut rig, address.clone());
    for _ in 0..2 {
        rig.expect_nothing();
        listen(&mut rig, SocketFactory::new(), &address).unwrap();
        rig.expect(&["hello"]);
        rig.act(|me, _| {
            me.listeners.clear();
            me.wheels.clear();
        });
        rig.expect(&["ended"]);
    }
}

#[test]
fn a_client_hears_of_a_reset_and_of_an_end_while_its_session_has_a_debt() {
    let (mut rig, listener) = (Rig::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    listener.set_nonblocking(true).unwrap();
    let (_release, gate) = std::sync::mpsc::channel::<()>();
    rig.act(|_, cx| drop(cx.offload(move || gate.recv(), |_, _, _| ())));
    start_client(&mut rig, listener.local_addr().unwrap().to_string());
    for (resets, event) in [(true, "broken"), (false, "ended")] {
        let mut socket = None;
        rig.until("the client has come", |_| {
            socket = listener.accept().ok();
            socket.is_some()
        });
        let peer = Peer { socket: socket.unwrap().0, received: Vec::new() };
        peer.send("hello\n");
        rig.expect(&["hello"]);
        if resets {
            peer.reset()
        } else {
            peer.finish()
        }
        rig.expect(&[event]);
    }
}
