//! `copy_bidirectional` on one thread, with buffers of the size that lenore reads.

use std::io;
use tokio::net::{TcpListener, TcpStream};

const BUFFER: usize = 64 << 10;

#[tokio::main(flavor = "current_thread")]
async fn main() -> io::Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let ["proxy", "--listen", address, "--to", to] =
        args.iter().map(String::as_str).collect::<Vec<_>>()[..]
    else {
        return Err(io::Error::other("usage: proxy --listen ADDRESS --to ADDRESS"));
    };
    let listener = TcpListener::bind(address).await?;
    println!("listening on {}", listener.local_addr()?);
    loop {
        tokio::spawn(tunnel(listener.accept().await?.0, to.to_owned()));
    }
}

async fn tunnel(mut client: TcpStream, to: String) -> io::Result<(u64, u64)> {
    let mut server = TcpStream::connect(to).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    tokio::io::copy_bidirectional_with_sizes(&mut client, &mut server, BUFFER, BUFFER).await
}
