//! Ready-made kinds of session. Programs use them through the `lenore` crate.
#![forbid(unsafe_code)]

mod server;

pub use server::Server;
