//! Why input is refused, and the status that tells a client so.

use crate::FilterError;
use http::StatusCode;

#[derive(Clone, Copy, Debug)]
pub(super) enum Refusal {
    Malformed(&'static str),
    HeadTooLong { limit: usize },
    TooManyHeaders,
    BodyTooLong { limit: usize },
    UnknownCoding,
}

impl Refusal {
    pub(super) const CUT_SHORT: Self = Self::Malformed("the input ends inside an HTTP message");

    pub(super) fn status(self) -> StatusCode {
        match self {
            Self::Malformed(_) => StatusCode::BAD_REQUEST,
            Self::HeadTooLong { .. } | Self::TooManyHeaders => {
                StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE
            }
            Self::BodyTooLong { .. } => StatusCode::PAYLOAD_TOO_LARGE,
            Self::UnknownCoding => StatusCode::NOT_IMPLEMENTED,
        }
    }
}

impl From<httparse::Error> for Refusal {
    fn from(error: httparse::Error) -> Self {
        use httparse::Error::*;
        Self::Malformed(match error {
            TooManyHeaders => return Self::TooManyHeaders,
            HeaderName => "an HTTP header has a bad name",
            HeaderValue => "an HTTP header has a bad value",
            NewLine => "an HTTP head has a bad line ending",
            Status => "the HTTP status is bad",
            Token => "the HTTP method or target is bad",
            Version => "the version is not HTTP/1.0 or HTTP/1.1",
        })
    }
}

impl From<Refusal> for FilterError {
    fn from(refusal: Refusal) -> Self {
        let why = match refusal {
            Refusal::HeadTooLong { limit } | Refusal::BodyTooLong { limit } => {
                return Self::TooLong { limit };
            }
            Refusal::Malformed(why) => why,
            Refusal::TooManyHeaders => "an HTTP head has too many headers",
            Refusal::UnknownCoding => "a transfer coding other than chunked is used",
        };
        Self::Malformed(why.into())
    }
}
