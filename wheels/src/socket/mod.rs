//! Making connections.

mod listener;

pub use listener::Listener;
