//! A TCP proxy, with TLS in front if it is given a certificate.

use clap::Parser;
use lenore::prelude::*;
use std::path::PathBuf;

/// Passes each connection on to another server.
#[derive(Parser)]
struct Options {
    /// Where to listen; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7000")]
    listen: String,
    /// The server to connect to
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8000")]
    to: String,
    /// Speaks TLS to clients, with the certificate chain in this PEM file
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// The PEM file with the certificate's key
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
}

/// It ends when both its wheels have closed, or when either fails.
struct Tunnel {
    client: ReadWrite<Self>,
    server: Option<ReadWrite<Self>>,
    _connector: Connector,
}

impl Session for Tunnel {}

impl Tunnel {
    fn start(
        cx: &mut Cx<Self>,
        client: ReadWrite<Self>,
        to: &str,
        tls: Option<Tls>,
    ) -> Result<Self> {
        tls.into_iter().for_each(|tls| client.driver(tls));
        client.set_vital(false);
        client.on_error(Self::failed);
        Ok(Self { client, server: None, _connector: Connector::connect(cx, to, Self::connected) })
    }

    fn connected(&mut self, cx: &mut Cx<Self>, conn: Result<Conn, SocketError>) -> Result {
        let server = self.server.insert(ReadWrite::new(cx, conn?)?);
        server.on_error(Self::failed);
        server.pipe(&self.client);
        self.client.pipe(server);
        Ok(())
    }

    fn failed(&mut self, cx: &mut Cx<Self>, error: WheelError) {
        if !error.is_routine() {
            cx.warn(error);
        }
        cx.stop();
    }
}

fn main() -> Ended {
    let Options { listen, to, cert, key } = Options::parse();
    lenore::run(|cx| {
        let tls = cert.zip(key).map(|(cert, key)| Tls::server(cert, key)).transpose()?;
        let server =
            Server::listen(cx, &listen, move |cx, io| Tunnel::start(cx, io, &to, tls.clone()))?;
        println!("listening on {}", server.address());
        Ok(server)
    })
}
