//! HTTP/1.1, framed as RFC 9112 says.
//!
//! | Filter | Gives | Takes |
//! |---|---|---|
//! | [`HttpServer`] | [`Request`] | [`Response`] or an `http::Response` |
//! | [`HttpClient`] | [`ClientResponse`] | [`ClientRequest`] or an `http::Request` |
//!
//! Either side gives whole messages unless it is made with `streaming()`, which gives [`Part`]s.
//! To send a body in pieces, put a head that is [`streamed`](Outgoing::streamed), then text or
//! bytes, then [`End`].

mod body;
mod client;
mod fields;
mod head;
mod incoming;
mod outgoing;
mod record;
mod refusal;
mod sending;
mod server;

pub use ::http as types;
pub use ::http::{Method, StatusCode, Version};
pub use client::HttpClient;
pub use fields::Headers;
pub use outgoing::{ClientRequest, End, Outgoing, RequestLine, Response, StatusLine};
pub use record::{Bodies, ClientResponse, Part, Request, Streamed, Whole};
pub use server::HttpServer;
