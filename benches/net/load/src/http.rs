//! `GET /hello` over kept-alive connections, `depth` requests at a time.

use crate::Result;
use crate::echo::Dialogue;
use crate::text::show;

const REQUEST: &str =
    "GET /hello HTTP/1.1\r\nHost: 127.0.0.1\r\nUser-Agent: load\r\nAccept: */*\r\n\r\n";
const RESPONSE: [&str; 5] = [
    "HTTP/1.1 200 OK",
    "content-type: text/plain; charset=utf-8",
    "content-length: 14",
    "",
    "Hello, world!",
];

pub struct Hello;

impl Dialogue for Hello {
    const LINES: u64 = RESPONSE.len() as u64;

    fn ask(&self, out: &mut Vec<u8>, _: usize, _: u64) {
        out.extend_from_slice(REQUEST.as_bytes());
    }

    fn check_line(&self, line: &[u8], _: usize, number: u64) -> Result<()> {
        match RESPONSE[(number % Self::LINES) as usize] {
            expected if line == expected.as_bytes() => Ok(()),
            expected => Err(format!("expected {expected:?}, got {}", show(line)).into()),
        }
    }
}
