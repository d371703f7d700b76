//! Short ways to feed the filters, and to put through them.

use lenore_filters::http::Bodies;
use lenore_filters::{Decoder, Filter, FilterError, HttpServer, Put};

pub(crate) const GET: &str = "GET / HTTP/1.1\r\nHost: h\r\n\r\n";
pub(crate) const CHUNKED: &str = "POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n";

pub(crate) fn post(headers: &str) -> String {
    format!("POST / HTTP/1.1\r\nHost: h\r\n{headers}\r\n\r\n")
}

pub(crate) fn text(bytes: impl AsRef<[u8]>) -> String {
    String::from_utf8_lossy(bytes.as_ref()).into()
}

/// A server that has given every record in `input`.
#[track_caller]
pub(crate) fn asked<B: Bodies>(filter: HttpServer<B>, input: &str) -> Decoder<HttpServer<B>> {
    let mut server = Decoder::new(filter);
    server.feed(input);
    server.for_each(|_| ()).unwrap();
    server
}

pub(crate) fn try_put(
    decoder: &mut Decoder<impl Filter>,
    item: impl Put,
) -> Result<String, FilterError> {
    let mut output = Vec::new();
    decoder.filter_mut().put(item.item(), &mut output).map(|()| text(output))
}

#[track_caller]
pub(crate) fn put(decoder: &mut Decoder<impl Filter>, item: impl Put) -> String {
    try_put(decoder, item).unwrap()
}

pub(crate) fn refusal(status: &str) -> String {
    format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")
}
