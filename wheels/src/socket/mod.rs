//! Making connections.

mod listener;
mod simulated;

pub use listener::Listener;
pub use simulated::TestClient;

use lenore_drivers::Address;
use std::io;
use std::net::ToSocketAddrs;

fn parse(address: &str) -> io::Result<Address> {
    Ok(address.to_socket_addrs()?.next().ok_or(io::ErrorKind::NotFound)?.into())
}
