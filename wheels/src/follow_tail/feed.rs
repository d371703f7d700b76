//! The driver and the filter that make a stream of a followed file.

use super::follower::Follower;
use lenore_drivers::{Descriptors, Driver};
use lenore_filters::{Filter, FilterError, Input, Item};
use std::io;
use std::rc::Rc;

pub(super) struct Feed(pub(super) Rc<Follower>);

impl Driver for Feed {
    fn read(&mut self, buffer: &mut Vec<u8>) -> io::Result<usize> {
        self.0.read(buffer)
    }

    /// Only a filter's own replies come here, and nobody listens.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(bytes.len())
    }

    fn shutdown(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// None, for the follower wakes the stream.
    fn descriptors(&self) -> Descriptors<'_> {
        Descriptors::default()
    }
}

/// The user's filter. This counts what it uses, and makes a new one after each file.
pub(super) struct Counted<F, M> {
    filter: F,
    make: M,
    follower: Rc<Follower>,
}

impl<F, M: Fn() -> F> Counted<F, M> {
    pub(super) fn new(make: M, follower: Rc<Follower>) -> Self {
        Self { filter: make(), make, follower }
    }
}

impl<F: Filter, M: Fn() -> F + 'static> Filter for Counted<F, M> {
    type Record<'a> = F::Record<'a>;

    #[inline]
    fn get<'a>(
        &mut self,
        input: Input<'a, '_>,
    ) -> Result<(usize, Option<Self::Record<'a>>), FilterError> {
        let ended = input.ended;
        match self.filter.get(input) {
            last @ (Ok((0, None)) | Err(_)) if ended => {
                self.follower.cut_short.set(last.err());
                self.filter = (self.make)();
                Ok((0, None))
            }
            next => next.inspect(|(used, record)| self.follower.count(*used, record.is_some())),
        }
    }

    fn put(&mut self, item: Item<'_>, output: &mut Vec<u8>) -> Result<(), FilterError> {
        self.filter.put(item, output)
    }
}
