//! The HTTP exchange that opens a WebSocket.

use super::{WebSocket, is_same_origin};
use crate::FilterError;
use crate::http::{ClientRequest, ClientResponse, Headers, Outgoing, Request, Response, Version};
use data_encoding::BASE64;
use sha1_smol::Sha1;

const KEY_LEN: usize = 16;
const VERSION: &str = "13";

#[allow(clippy::result_large_err, reason = "either way, a response is returned")]
impl WebSocket {
    /// The 101 and the filter that it agrees to, or the response that refuses.
    ///
    /// Browsers let any page open a WebSocket to any server, with the user's cookies. So a request
    /// that is not from the [same origin](is_same_origin) gets a 403. One that is no WebSocket
    /// handshake gets a 426, and a faulty handshake a 400.
    ///
    /// To agree to a subprotocol, add a `sec-websocket-protocol` header to the 101.
    pub fn accept(request: &Request) -> Result<(Response, Self), Response> {
        if !is_same_origin(request) {
            return Err(Response::text("This WebSocket is for this site's pages.\n").status(403));
        }
        Self::accept_any_origin(request)
    }

    /// Like [`accept`](Self::accept), for a public service or a caller who has checked `Origin`.
    pub fn accept_any_origin(request: &Request) -> Result<(Response, Self), Response> {
        let headers = request.headers();
        let version = only(headers.clone(), "sec-websocket-version");
        if !is_upgrade(headers.clone()) || version != Some(VERSION.as_bytes()) {
            let refusal = Response::text("This is a WebSocket, of version 13.\n").status(426);
            return Err(upgrading(refusal).header("sec-websocket-version", VERSION));
        }
        if request.method() != "GET" || request.version() != Version::HTTP_11 {
            return Err(Response::text("A WebSocket starts with a GET in HTTP/1.1.\n").status(400));
        }
        let is_key = |key: &&[u8]| BASE64.decode(key).is_ok_and(|key| key.len() == KEY_LEN);
        let Some(key) = only(headers, "sec-websocket-key").filter(is_key) else {
            return Err(
                Response::text("Sec-WebSocket-Key is not 16 bytes in base64.\n").status(400)
            );
        };
        let response = upgrading(Response::new(101)).header("sec-websocket-accept", proof(key));
        Ok((response, Self::server()))
    }
}

/// A client's side of the handshake. Each connection needs a new one.
///
/// Put its [`request`](Self::request) through an [`HttpClient`](crate::HttpClient), and switch to the
/// filter that [`confirm`](Self::confirm) makes of the response.
#[derive(Debug)]
pub struct Offer {
    key: String,
    protocols: Vec<String>,
}

impl Default for Offer {
    fn default() -> Self {
        Self { key: BASE64.encode(&rand::random::<[u8; KEY_LEN]>()), protocols: Vec::new() }
    }
}

impl Offer {
    /// Offers a subprotocol, after those that are preferred. The response's
    /// `sec-websocket-protocol` header names the server's choice, if it made one.
    #[must_use]
    pub fn protocol(mut self, name: impl Into<String>) -> Self {
        self.protocols.push(name.into());
        self
    }

    /// The request, to which headers such as `authorization` can be added.
    pub fn request(&self, host: &str, target: impl Into<String>) -> ClientRequest {
        let request = upgrading(ClientRequest::get(host, target))
            .header("sec-websocket-version", VERSION)
            .header("sec-websocket-key", &self.key);
        if self.protocols.is_empty() {
            return request;
        }
        request.header("sec-websocket-protocol", self.protocols.join(", "))
    }

    /// The filter, if the server has agreed to this offer.
    ///
    /// # Errors
    ///
    /// [`FilterError::Malformed`] gives the status of a refusal, or says what is wrong with a 101.
    pub fn confirm(&self, response: &ClientResponse) -> Result<WebSocket, FilterError> {
        let headers = || response.headers();
        let was_offered = |name| self.protocols.iter().any(|offered| offered.as_bytes() == name);
        let fault = if response.status() != 101 {
            format!("the server refused a WebSocket with {}", response.status()).into()
        } else if !is_upgrade(headers()) {
            "the server switched to another protocol than WebSocket".into()
        } else if only(headers(), "sec-websocket-accept") != Some(proof(&self.key).as_bytes()) {
            "Sec-WebSocket-Accept does not answer the key".into()
        } else if !headers().named("sec-websocket-extensions").all(<[u8]>::is_empty) {
            "the server chose an extension that was not offered".into()
        } else if !headers().named("sec-websocket-protocol").all(was_offered) {
            "the server chose a subprotocol that was not offered".into()
        } else {
            return Ok(WebSocket::client());
        };
        Err(FilterError::Malformed(fault))
    }
}

fn upgrading<L>(message: Outgoing<L>) -> Outgoing<L> {
    message.header("connection", "Upgrade").header("upgrade", "websocket")
}

fn is_upgrade(headers: Headers) -> bool {
    headers.clone().has_token("connection", "upgrade") && headers.has_token("upgrade", "websocket")
}

/// The value of a header that must come exactly once.
fn only<'a>(headers: Headers<'a>, name: &str) -> Option<&'a [u8]> {
    let mut values = headers.named(name);
    values.next().filter(|_| values.next().is_none())
}

/// What shows that the server has read the key.
fn proof(key: impl AsRef<[u8]>) -> String {
    let mut hash = Sha1::from(key);
    hash.update(b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11");
    BASE64.encode(&hash.digest().bytes())
}
