//! The terminal wheels, on real ptys.

#[cfg(feature = "readline")]
mod read_line;
#[cfg(feature = "screen")]
mod screen;
mod support;
