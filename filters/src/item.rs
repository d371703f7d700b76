//! Output on its way to a filter.

use crate::FilterError;
use std::any::Any;
use std::borrow::Cow;
use std::fmt::Arguments;
use std::io::Write;

/// Output, in a form that any filter can be offered.
#[derive(Clone, Copy, Debug)]
pub enum Item<'a> {
    /// Text.
    Text(&'a str),
    /// Text that is formatted straight into the output.
    Format(&'a Arguments<'a>),
    /// Bytes.
    Bytes(&'a [u8]),
    /// A value for a filter that knows its type.
    Value(&'a dyn Any),
}

impl Item<'_> {
    /// Appends text or bytes as they are. A [`Value`](Item::Value) is refused.
    #[inline(always)]
    pub fn write_to(self, output: &mut Vec<u8>) -> Result<(), FilterError> {
        match self {
            Self::Text(text) => output.extend_from_slice(text.as_bytes()),
            Self::Bytes(bytes) => output.extend_from_slice(bytes),
            Self::Format(text) => {
                output.write_fmt(*text).map_err(|error| FilterError::Other(error.into()))?;
            }
            Self::Value(_) => {
                return Err(FilterError::Unwritable("it takes only text and bytes".into()));
            }
        }
        Ok(())
    }
}

/// What a wheel's `put` takes.
#[diagnostic::on_unimplemented(
    note = "put text, bytes, `Value(&x)`, or a type that implements `Put`"
)]
pub trait Put {
    /// Lends this value to the filter.
    fn item(&self) -> Item<'_>;
}

/// Puts any value, for a filter that knows its type: `wheel.put(Value(&reply))`.
#[derive(Clone, Copy, Debug)]
pub struct Value<'a>(pub &'a dyn Any);

impl Put for Value<'_> {
    #[inline]
    fn item(&self) -> Item<'_> {
        Item::Value(self.0)
    }
}

macro_rules! put_as {
    ($variant:ident: $($type:ty),*) => {$(
        impl Put for $type {
            #[inline]
            fn item(&self) -> Item<'_> {
                Item::$variant(self)
            }
        }
    )*};
}
put_as!(Text: str, String, Box<str>, Cow<'_, str>);
put_as!(Bytes: [u8], Vec<u8>, Box<[u8]>, Cow<'_, [u8]>);
put_as!(Format: Arguments<'_>);

impl<const N: usize> Put for [u8; N] {
    #[inline]
    fn item(&self) -> Item<'_> {
        Item::Bytes(self)
    }
}

impl Put for Item<'_> {
    #[inline]
    fn item(&self) -> Item<'_> {
        *self
    }
}

impl<T: Put + ?Sized> Put for &T {
    #[inline]
    fn item(&self) -> Item<'_> {
        T::item(self)
    }
}
