//! The HTTP filters, without sockets.
#![cfg(feature = "http")]

mod client;
mod cost;
mod properties;
mod requests;
mod responses;
mod support;
