//! From the text of an address to the addresses that it stands for.

use super::SocketStep::{Parse, Resolve};
use super::error::{During, Fault};
use lenore_drivers::Address;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;

pub(super) type Resolver = Arc<dyn Fn(&str, u16) -> io::Result<Vec<SocketAddr>> + Send + Sync>;

/// What the text of an address says.
#[derive(Debug, PartialEq)]
pub(super) enum Place {
    Known(Address),
    Named { host: String, port: u16 },
}

impl Place {
    /// `protocol` is `tcp` or `udp`, for a port that is given by its service's name.
    pub(super) fn parse(text: &str, protocol: &str) -> Result<Self, Fault> {
        let unknown = match text.parse() {
            Ok(address) => return Ok(Self::Known(address)),
            Err(error) => invalid(error),
        };
        let Some((host, port)) = text.rsplit_once(':').filter(|_| !text.starts_with("unix:"))
        else {
            return Err(unknown);
        };
        let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
        if bracketed
            .map_or(host.is_empty() || host.contains([':', '[', ']']), |ip| !ip.contains(':'))
        {
            return Err(unknown);
        }
        let port = port.parse().ok().or_else(|| {
            find_service(&std::fs::read_to_string("/etc/services").ok()?, port, protocol)
        });
        let port =
            port.ok_or_else(|| invalid("the port is no number up to 65535, and no service"))?;
        Ok(match format!("{host}:{port}").parse() {
            Ok(inet) => Self::Known(Address::Inet(inet)),
            Err(_) => Self::Named { host: bracketed.unwrap_or(host).into(), port },
        })
    }

    /// At least one address. This blocks while a name is looked up.
    pub(super) fn resolve(self, resolver: &Resolver) -> Result<Vec<Address>, Fault> {
        let found = match self {
            Self::Known(address) => return Ok(vec![address]),
            Self::Named { host, port } => resolver(&host, port).during(Resolve)?,
        };
        if found.is_empty() {
            let cause = io::Error::new(ErrorKind::NotFound, "the host has no address");
            return Err(Fault::new(Resolve, cause));
        }
        Ok(found.into_iter().map(Address::Inet).collect())
    }
}

pub(super) fn invalid(why: impl Into<lenore_kernel::Error>) -> Fault {
    Fault::new(Parse, io::Error::new(ErrorKind::InvalidInput, why))
}

/// The OS's resolver. A simulated kernel depends on nothing outside, and knows only `localhost`.
pub(super) fn default_resolver(is_simulated: bool) -> Resolver {
    Arc::new(move |host, port| match host {
        _ if !is_simulated => Ok((host, port).to_socket_addrs()?.collect()),
        "localhost" => Ok(vec![(Ipv4Addr::LOCALHOST, port).into()]),
        _ => Ok(Vec::new()),
    })
}

/// Looks through lines of the form `NAME PORT/PROTOCOL ALIAS... # COMMENT`.
fn find_service(table: &str, wanted: &str, protocol: &str) -> Option<u16> {
    table.lines().find_map(|line| {
        let mut words = line.split('#').next()?.split_whitespace();
        let (name, (port, its_protocol)) = (words.next()?, words.next()?.split_once('/')?);
        let is_wanted = name == wanted || words.any(|alias| alias == wanted);
        port.parse().ok().filter(|_| is_wanted && its_protocol == protocol)
    })
}

#[cfg(test)]
mod tests {
    use super::find_service;

    #[test]
    fn a_service_is_found_by_name_or_alias_for_its_protocol() {
        let table = "# ports\n\nshell 514/tcp cmd # no passwords\nsyslog\t514/udp\n";
        assert_eq!(find_service(table, "shell", "tcp"), Some(514));
        assert_eq!(find_service(table, "cmd", "tcp"), Some(514));
        assert_eq!(find_service(table, "syslog", "udp"), Some(514));
        assert_eq!(find_service(table, "syslog", "tcp"), None);
        assert_eq!(find_service(table, "passwords", "tcp"), None);
    }
}
