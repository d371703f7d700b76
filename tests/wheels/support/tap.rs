//! A driver of the user's own.

use lenore::{Conn, Descriptors, Driver};
use std::cell::Cell;
use std::io;
use std::rc::Rc;

/// A layer that counts its writes, and flips the bits of `mask` in every byte, both ways.
pub(crate) struct Tap {
    pub(crate) conn: Conn,
    pub(crate) mask: u8,
    pub(crate) writes: Rc<Cell<usize>>,
}

impl Tap {
    /// Swaps the case of letters, and turns `*` into LF.
    pub(crate) fn swap_case(conn: Conn) -> Conn {
        Conn::new(Self { conn, mask: 0x20, writes: Rc::default() })
    }
}

impl Driver for Tap {
    fn read(&mut self, buffer: &mut Vec<u8>) -> io::Result<usize> {
        let len = self.conn.read(buffer)?;
        buffer.iter_mut().rev().take(len).for_each(|byte| *byte ^= self.mask);
        Ok(len)
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writes.update(|count| count + 1);
        self.conn.write(&bytes.iter().map(|byte| byte ^ self.mask).collect::<Vec<_>>())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.conn.flush()
    }

    fn shutdown(&mut self) -> io::Result<()> {
        self.conn.shutdown()
    }

    fn descriptors(&self) -> Descriptors<'_> {
        self.conn.descriptors()
    }
}
