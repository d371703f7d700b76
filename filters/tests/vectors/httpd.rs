//! Requests and responses in the vectors' notation.

use crate::filters::number;
use crate::{bytes, list, text};
use lenore_filters::FilterError;
use lenore_filters::http::{HttpServer, Part, Request, Response, Version};
use serde_json::{Value, json};

const POE_BODY_LIMIT: usize = 1 << 20;

pub(crate) fn server(options: &Value) -> HttpServer {
    HttpServer::default().body_limit(number(&options["max_content"]).unwrap_or(POE_BODY_LIMIT))
}

pub(crate) fn request(request: &Request) -> Value {
    let lower = |(name, value): (&str, _)| (name.to_ascii_lowercase(), text(value));
    let mut headers: Vec<_> = request.headers().map(lower).collect();
    headers.sort_by(|a, b| a.0.cmp(&b.0));
    json!({
        "method": request.method(),
        "target": text(request.target().as_bytes()),
        "version": format!("{:?}", request.version()),
        "headers": headers,
        "body": text(request.body()),
    })
}

/// POE has no record for the end of a body.
pub(crate) fn part(part: Part<Request>) -> Option<Value> {
    match part {
        Part::Head(head) => Some(request(&head)),
        Part::Body(piece) => Some(text(piece)),
        Part::End => None,
    }
}

pub(crate) fn response(spec: &Value) -> Response {
    let string = |value: &Value| value.as_str().expect("a string").to_owned();
    let version = if spec["version"] == "HTTP/1.0" { Version::HTTP_10 } else { Version::HTTP_11 };
    let status = number(&spec["status"]).expect("a status") as u16;
    let bare = Response::new(status).verbatim().version(version).reason(string(&spec["reason"]));
    list(&spec["headers"])
        .iter()
        .fold(bare, |response, pair| response.header(string(&pair[0]), bytes(&pair[1])))
        .body(bytes(&spec["body"]))
}

/// Names a server's refusal by the status that it wrote. While earlier requests wait for their
/// responses it writes none, and the error has to tell.
pub(crate) fn refusal(error: &FilterError, replies: &[u8]) -> Value {
    match (String::from_utf8_lossy(replies).rsplit_once("HTTP/1.1 "), error) {
        (Some((_, status)), _) if !status.starts_with('1') => {
            format!("http_{}", &status[..3]).into()
        }
        (_, FilterError::Malformed(_)) => "http_400".into(),
        (_, FilterError::TooLong { .. }) => "http_413".into(),
        (_, other) => other.to_string().into(),
    }
}
