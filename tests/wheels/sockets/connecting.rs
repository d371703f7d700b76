use super::*;
use crate::common::TIMEOUT;
use std::io::{self, ErrorKind};
use std::net::TcpStream;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

const SHORT: Duration = Duration::from_millis(100);

/// A port that answers nobody, because its backlog is full.
fn silent_port() -> ((Socket, TcpStream), SocketAddr) {
    let (socket, address) = closed_port();
    socket.listen(0).unwrap();
    ((socket, TcpStream::connect(address).unwrap()), address)
}

/// A factory whose look-ups hang until the sender is dropped.
fn hanging_resolver() -> (mpsc::Sender<()>, SocketFactory) {
    let (release, gate) = mpsc::channel();
    let gate = Mutex::new(gate);
    let resolve = move |_: &str, _| Err(io::Error::other(gate.lock().unwrap().recv().unwrap_err()));
    (release, SocketFactory::new().resolver(resolve))
}

#[test]
fn a_listener_of_every_kind_is_reached_at_the_address_that_it_prints() {
    let (mut rig, folder) = (Rig::new(), Folder::new());
    for address in folder.addresses() {
        let address = listen(&mut rig, SocketFactory::new(), &address).unwrap();
        assert!(address.inet().is_none_or(|inet| inet.ip().is_loopback()));
        connect(&mut rig, SocketFactory::new(), address);
        rig.expect(&["hello"]);
    }
}

#[test]
fn a_bare_port_and_localhost_both_reach_the_loopback() {
    let mut rig = Rig::new();
    let port = listen(&mut rig, SocketFactory::new(), "0").unwrap().inet().unwrap().port();
    connect(&mut rig, SocketFactory::new(), port);
    connect(&mut rig, SocketFactory::new(), format!("localhost:{port}"));
    rig.expect(&["hello"; 2]);
}

#[test]
fn a_refusal_names_the_address() {
    let (mut rig, (_port, address)) = (Rig::new(), closed_port());
    rig.act(move |me, cx| {
        let connector = Connector::connect(cx, &address.to_string(), |me, _, result| {
            assert!(!me.connectors[0].is_pending());
            me.note(result.unwrap_err());
        });
        me.connectors.push(connector);
    });
    rig.expect(&[&format!("cannot connect to {address}: Connection refused (os error 111)")]);
}

#[test]
fn a_malformed_address_is_an_error_for_both_ends() {
    let mut rig = Rig::new();
    let texts = ["", "localhost", ":80", "::1", "::1:80", "[::1]", "[localhost]:80", "65536"];
    for text in texts.into_iter().chain(["localhost:", "localhost:65536", "unix:", "unix:a\0b"]) {
        let factory = resolving_to(&[]);
        let error = listen(&mut rig, factory.clone(), text).unwrap_err();
        assert_eq!((error.step(), error.address()), (lenore::SocketStep::Parse, text));
        connect(&mut rig, factory, text);
        rig.expect(&["parse: InvalidInput"]);
    }
}

#[test]
fn a_look_up_that_fails_or_finds_nothing_is_the_failed_step() {
    let mut rig = Rig::new();
    let failing = SocketFactory::new().resolver(|_, _| Err(ErrorKind::Other.into()));
    connect(&mut rig, failing, "localhost:1");
    rig.expect(&["resolve: Other"]);
    connect(&mut rig, resolving_to(&[]), "localhost:1");
    rig.expect(&["resolve: NotFound"]);
}

#[test]
fn a_look_up_that_hangs_blocks_nothing_and_counts_against_the_deadline() {
    let (mut rig, (_release, factory)) = (Rig::new(), hanging_resolver());
    connect(&mut rig, factory.connect_timeout(SHORT), "localhost:1");
    rig.expect(&["resolve: TimedOut"]);
}

#[test]
fn addresses_that_refuse_or_are_silent_leave_time_for_the_next() {
    let (mut rig, (_closed, closed), (_silent, silent)) =
        (Rig::new(), closed_port(), silent_port());
    let open = listen(&mut rig, SocketFactory::new(), "0").unwrap().inet().unwrap();
    let factory = resolving_to(&[closed, silent, silent, closed, open]);
    connect(&mut rig, factory.connect_timeout(Duration::MAX), "localhost:1");
    rig.expect(&["hello"]);
}

#[test]
fn silent_addresses_share_one_deadline() {
    let (mut rig, (_silent, silent)) = (Rig::new(), silent_port());
    connect(&mut rig, resolving_to(&[silent; 3]).connect_timeout(SHORT), "localhost:1");
    let events = rig.events(1);
    // On a loaded machine the look-up alone can take that long.
    assert!(events == ["connect: TimedOut"] || events == ["resolve: TimedOut"], "{events:?}");
    connect(&mut rig, SocketFactory::new().connect_timeout(SHORT), silent);
    rig.expect(&["connect: TimedOut"]);
}

#[test]
fn an_address_that_cannot_be_used_does_not_hide_a_refusal() {
    let (mut rig, (_closed, closed)) = (Rig::new(), closed_port());
    let factory = resolving_to(&["[::1]:1".parse().unwrap(), closed]).local_address("127.0.0.1:0");
    connect(&mut rig, factory, "localhost:1");
    rig.expect(&["connect: ConnectionRefused"]);
}

#[test]
fn a_socket_that_reaches_itself_is_refused() {
    let (mut rig, (holder, address)) = (Rig::new(), closed_port());
    holder.set_reuse_address(true).unwrap();
    connect(&mut rig, SocketFactory::new().local_address(&address.to_string()), address);
    rig.expect(&["connect: ConnectionRefused"]);
}

#[test]
fn a_full_unix_backlog_is_waited_out() {
    let (mut rig, folder) = (Rig::new(), Folder::new());
    let address =
        listen(&mut rig, SocketFactory::new().backlog(0), &folder.place("socket").1).unwrap();
    rig.act(|me, _| me.listeners[0].pause());
    (0..4).for_each(|_| connect(&mut rig, SocketFactory::new(), &address));
    rig.expect_nothing();
    assert!(rig.act(|me, _| me.connectors[3].is_pending()));
    rig.act(|me, _| me.listeners[0].resume());
    rig.expect(&["hello"; 4]);
}

#[test]
fn a_dropped_connector_brings_no_event_and_holds_nothing() {
    let (mut rig, (_silent, silent), (_release, hanging)) =
        (Rig::new(), silent_port(), hanging_resolver());
    connect(&mut rig, hanging.connect_timeout(2 * TIMEOUT), "localhost:1");
    connect(&mut rig, SocketFactory::new().connect_timeout(2 * TIMEOUT), silent);
    rig.expect_nothing();
    connect(&mut rig, SocketFactory::new(), "malformed");
    rig.act(|me, cx| {
        me.connectors.clear();
        cx.cancel_all();
    });
    assert!(rig.run_out().is_success());
    rig.expect(&["stopped: nothing held it"]);
}

#[test]
fn a_shutdown_waits_for_no_connector() {
    let (mut rig, (_silent, silent), (_release, hanging)) =
        (Rig::new(), silent_port(), hanging_resolver());
    connect(&mut rig, hanging, "localhost:1");
    connect(&mut rig, SocketFactory::new(), silent);
    rig.expect_nothing();
    rig.kernel.shutdown();
    let ended = rig.run_out();
    assert!(ended.is_success() && ended.cut_off.is_empty(), "{ended:?}");
    rig.expect(&["stopped: the kernel shut down"]);
}

#[test]
fn a_half_closed_connection_waits_for_a_connector() {
    let (mut rig, (_silent, silent)) = (Rig::new(), silent_port());
    let peer = rig.connect(|io| io.input(Lines::default(), |_, _, _| ()));
    connect(&mut rig, SocketFactory::new(), silent);
    peer.finish();
    rig.expect_nothing();
    rig.act(|me, _| me.connectors[0].cancel());
    rig.expect(&["closed"]);
}
