//! Filters turn bytes into records and back. They do no I/O and read no clock.
//!
//! [`Lines`] and [`Stream`] are ready to use. Implement [`Filter`] for any other protocol, and test
//! it with a [`Decoder`].
#![forbid(unsafe_code)]

mod decoder;
mod error;
mod filter;
#[cfg(feature = "http")]
pub mod http;
mod item;
pub mod lines;
mod stream;

#[cfg(feature = "http")]
pub use self::http::{HttpClient, HttpServer};
pub use decoder::Decoder;
pub use error::FilterError;
pub use filter::{Filter, Flow, Input};
pub use item::{Item, Put};
pub use lines::Lines;
pub use stream::Stream;
