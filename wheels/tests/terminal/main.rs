//! The terminal wheels, on real ptys.

#[cfg(feature = "screen")]
mod screen;
mod support;
