//! Filters whose records are bytes, so that another filter can read them.

use crate::{Filter, FilterError, Flow, Input, Item};
use std::any::Any;
use std::borrow::Cow;
use std::time::Duration;

/// A record that is text or bytes. A filter that gives these can carry another.
pub trait Frame<'a> {
    /// The record's bytes.
    fn into_bytes(self) -> Cow<'a, [u8]>;
}

impl<'a, T: AsRef<[u8]> + ?Sized> Frame<'a> for &'a T {
    fn into_bytes(self) -> Cow<'a, [u8]> {
        self.as_ref().into()
    }
}

impl<'a> Frame<'a> for Vec<u8> {
    fn into_bytes(self) -> Cow<'a, [u8]> {
        self.into()
    }
}

impl<'a> Frame<'a> for String {
    fn into_bytes(self) -> Cow<'a, [u8]> {
        Vec::from(self).into()
    }
}

/// How many bytes were used, and the frame if they completed one.
pub(crate) type Framed<'a> = (usize, Option<Cow<'a, [u8]>>);

/// A filter of [`Frame`]s whose type is erased.
pub(crate) trait Framing: Any {
    fn get_frame<'a>(&mut self, input: Input<'a, '_>) -> Result<Framed<'a>, FilterError>;
    fn put_frame(&mut self, frame: &[u8], output: &mut Vec<u8>) -> Result<(), FilterError>;
    fn flow(&self) -> Flow;
    fn time_limit(&self) -> Option<Duration>;
    fn time_out(&mut self, replies: &mut Vec<u8>);
    fn forget_unread(&mut self);
    fn unfinished(&self, tail: &[u8]) -> usize;
}

impl<F: for<'a> Filter<Record<'a>: Frame<'a>>> Framing for F {
    fn get_frame<'a>(&mut self, input: Input<'a, '_>) -> Result<Framed<'a>, FilterError> {
        self.get(input).map(|(used, record)| (used, record.map(Frame::into_bytes)))
    }

    fn put_frame(&mut self, frame: &[u8], output: &mut Vec<u8>) -> Result<(), FilterError> {
        self.put(Item::Bytes(frame), output)
    }

    fn flow(&self) -> Flow {
        Filter::flow(self)
    }

    fn time_limit(&self) -> Option<Duration> {
        Filter::time_limit(self)
    }

    fn time_out(&mut self, replies: &mut Vec<u8>) {
        Filter::time_out(self, replies);
    }

    fn forget_unread(&mut self) {
        Filter::forget_unread(self);
    }

    fn unfinished(&self, tail: &[u8]) -> usize {
        Filter::unfinished(self, tail)
    }
}
