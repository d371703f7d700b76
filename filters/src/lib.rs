//! Filters turn bytes into records and back. They do no I/O and read no clock.
#![forbid(unsafe_code)]

mod error;
mod filter;
mod item;

pub use error::FilterError;
pub use filter::{Filter, Input};
pub use item::{Item, Put};
