//! One session works on every kind of connection.

use crate::support::{Probe, Rig, tcp_pair};
use lenore::prelude::*;
use lenore::{Memory, SysRW};
use std::os::unix::net::UnixStream;

/// Sends numbered lines from one wheel to another that echoes them, and half-closes.
fn converse(near: Conn, far: Conn, count: usize) {
    let mut rig = Rig::new();
    let lines: Vec<_> = (0..count).map(|n| format!("{n:0width$}", width = n % 200)).collect();
    let sent = lines.clone();
    rig.attach(far, |io| {
        io.set_marks(Marks { low: 100, high: 1000, ..Marks::default() });
        io.set_self_paced(true);
        io.input(Lines::default(), Probe::echo);
    });
    rig.attach(near, move |io| {
        io.input(Lines::default(), Probe::note_line);
        sent.iter().for_each(|line| io.put(line));
        io.shutdown_output();
    });
    let mut events = rig.events(count + 2);
    events.retain(|event| event != "closed");
    assert!(events == lines);
    rig.act(|_, cx| cx.stop());
    assert!(rig.run_out().is_success());
}

#[test]
fn tcp() {
    let (near, far) = tcp_pair();
    converse(near.into(), far.socket.into(), 10_000);
}

#[test]
fn unix_sockets() {
    let (near, far) = UnixStream::pair().unwrap();
    converse(near.into(), far.into(), 10_000);
}

#[test]
fn pipes() {
    let [(from_near, to_far), (from_far, to_near)] = [(); 2].map(|()| std::io::pipe().unwrap());
    let near = SysRW::pair(Some(from_far.into()), Some(to_far.into())).unwrap();
    let far = SysRW::pair(Some(from_near.into()), Some(to_near.into())).unwrap();
    converse(near.into(), far.into(), 10_000);
}

#[test]
fn memory_with_short_reads_and_writes() {
    for capacity in [1, 7, 4096] {
        let (near, far) = Memory::with_capacity(capacity);
        converse(near.into(), far.into(), 200);
    }
}
