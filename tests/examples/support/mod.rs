//! Starting an example, and talking to it.

mod client;
mod program;
mod server;

pub(crate) use client::Client;
pub(crate) use program::example;
pub(crate) use server::Server;

pub(crate) const MIB: usize = 1 << 20;
