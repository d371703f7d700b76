//! Telling a site's own pages from other sites' pages.

use crate::http::Request;
use std::net::{Ipv4Addr, Ipv6Addr};

/// Whether the request's `Origin` has the host and port of its `Host`.
///
/// A request with no `Origin` passes: no browser opens a WebSocket without one. The scheme may be
/// `http` or `https`, since a request does not say whether it came through TLS.
pub fn is_same_origin(request: &Request) -> bool {
    let Some(origin) = request.header("origin") else { return true };
    let (authority, default_port) = match origin.split_once("://") {
        Some(("http", authority)) => (authority, ":80"),
        Some(("https", authority)) => (authority, ":443"),
        _ => return false,
    };
    let plain = |it: &str| it.strip_suffix(default_port).unwrap_or(it).to_ascii_lowercase();
    request.header("host").is_some_and(|host| plain(host) == plain(authority))
}

/// Whether the request's `Host` is an IP address or `localhost`.
///
/// Anyone can point a name of their own at 127.0.0.1 or at a private address. Their page is then of
/// the [same origin](is_same_origin) as the server there, which is called DNS rebinding. A server
/// that trusts whoever can reach it should answer only these requests, and those for its own names.
pub fn is_addressed_directly(request: &Request) -> bool {
    let host = request.header("host").unwrap_or_default();
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => name,
        _ => host,
    };
    match name.strip_prefix('[').and_then(|name| name.strip_suffix(']')) {
        Some(address) => address.parse::<Ipv6Addr>().is_ok(),
        None => name.eq_ignore_ascii_case("localhost") || name.parse::<Ipv4Addr>().is_ok(),
    }
}
