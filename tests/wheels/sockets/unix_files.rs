use super::*;
use std::io::ErrorKind;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::{UnixDatagram, UnixListener, UnixStream};

#[test]
fn a_stale_file_is_replaced_and_our_own_is_removed() {
    let (mut rig, folder) = (Rig::new(), Folder::new());
    let (path, address) = folder.place("socket");
    drop(UnixListener::bind(&path).unwrap());
    // A child that another test is starting may have the old socket open for a moment.
    rig.until("the file is replaced", |rig| listen(rig, SocketFactory::new(), &address).is_ok());
    connect(&mut rig, SocketFactory::new(), &address);
    rig.expect(&["hello"]);
    rig.act(|me, _| me.listeners.clear());
    assert!(!path.exists());
}

#[test]
fn a_shutdown_or_a_dropped_kernel_removes_the_file() {
    let folder = Folder::new();
    let (path, address) = folder.place("socket");
    for shuts_down in [true, false] {
        let mut rig = Rig::new();
        listen(&mut rig, SocketFactory::new(), &address).unwrap();
        if shuts_down {
            rig.kernel.shutdown();
            assert!(rig.run_out().is_success() && !path.exists());
        }
        drop(rig);
        assert!(!path.exists());
    }
}

#[test]
fn a_live_socket_of_any_kind_is_left_alone_and_notices_nothing() {
    let (mut rig, folder) = (Rig::new(), Folder::new());
    let listening = UnixListener::bind(folder.place("listening").0).unwrap();
    let _datagram = UnixDatagram::bind(folder.place("datagram").0).unwrap();
    let starting = Socket::new(Domain::UNIX, Type::STREAM, None).unwrap();
    starting.bind(&socket2::SockAddr::unix(folder.place("starting").0).unwrap()).unwrap();
    for (path, address) in ["listening", "datagram", "starting"].map(|name| folder.place(name)) {
        let error = listen(&mut rig, SocketFactory::new(), &address).unwrap_err();
        assert_eq!((error.kind(), path.exists()), (ErrorKind::AddrInUse, true));
    }
    listening.set_nonblocking(true).unwrap();
    assert_eq!(listening.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_file_that_is_no_socket_is_left_alone() {
    let (mut rig, folder) = (Rig::new(), Folder::new());
    let [text, link, stale] = ["text", "link", "stale"].map(|name| folder.place(name));
    fs::write(&text.0, "precious").unwrap();
    drop(UnixListener::bind(&stale.0).unwrap());
    symlink(&stale.0, &link.0).unwrap();
    for (_, address) in [&text, &link] {
        let error = listen(&mut rig, SocketFactory::new(), address).unwrap_err();
        assert!(error.to_string().contains("no socket"), "{error}");
    }
    assert_eq!(fs::read_to_string(&text.0).unwrap(), "precious");
    assert!(link.0.exists());
}

#[test]
fn closing_spares_a_file_that_has_taken_the_place_of_ours() {
    let (mut rig, folder) = (Rig::new(), Folder::new());
    let (path, address) = folder.place("socket");
    listen(&mut rig, SocketFactory::new(), &address).unwrap();
    fs::remove_file(&path).unwrap();
    let _successor = UnixListener::bind(&path).unwrap();
    rig.act(|me, _| me.listeners.clear());
    UnixStream::connect(&path).unwrap();
}

#[test]
fn the_file_has_the_mode_whatever_the_umask() {
    let (mut rig, folder) = (Rig::new(), Folder::new());
    for mode in [0o600, 0o666] {
        let (path, address) = folder.place(&mode.to_string());
        listen(&mut rig, SocketFactory::new().file_mode(mode), &address).unwrap();
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, mode);
    }
}

#[test]
fn a_path_that_is_too_long_or_missing_is_an_error() {
    let (mut rig, folder) = (Rig::new(), Folder::new());
    let (long, missing) = (folder.place(&"x".repeat(200)).1, folder.place("no/socket").1);
    for (address, kind) in [(long, ErrorKind::InvalidInput), (missing, ErrorKind::NotFound)] {
        assert_eq!(listen(&mut rig, SocketFactory::new(), &address).unwrap_err().kind(), kind);
        connect(&mut rig, SocketFactory::new(), address);
        rig.expect(&[&format!("connect: {kind:?}")]);
    }
}

#[test]
fn a_socket_with_no_name_has_an_empty_path() {
    let conn = Conn::from(UnixStream::pair().unwrap().0);
    assert_eq!(conn.local_address(), Some(Address::Unix("".into())));
}
