//! Streams bytes through a proxy and checks them at the other side. A message is one KiB.

use crate::Result;
use crate::options::Options;
use crate::report::{Report, Tally};
use crate::server::Server;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

const CHUNK: usize = 256 << 10;
/// A prime, so that a lost or repeated buffer shows.
const PERIOD: usize = 251;

/// Listens for the proxy, and adds that address to its command as `--to`.
pub fn run(mut options: Options) -> Result<Report> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    options.command.extend(["--to".into(), listener.local_addr()?.to_string()]);
    let server = Server::start(&options)?;
    stream(&server, &listener, options.warmup)?;
    Report::measure("relay", &server, || stream(&server, &listener, options.measure))
}

fn stream(server: &Server, listener: &TcpListener, length: Duration) -> Result<Tally> {
    let pattern: Vec<u8> = (0..CHUNK + PERIOD).map(|n| (n % PERIOD) as u8).collect();
    let (mut near, mut far) = (TcpStream::connect(server.address())?, listener.accept()?.0);
    std::thread::scope(|scope| {
        let pattern = &pattern;
        let sender = scope.spawn(move || {
            let (end, mut sent) = (Instant::now() + length, 0);
            while Instant::now() < end {
                sent += near.write(&pattern[sent % PERIOD..][..CHUNK])?;
            }
            std::io::Result::Ok(sent)
        });
        let (mut buffer, mut received, mut is_intact) = (vec![0; CHUNK], 0, true);
        while let len @ 1.. = far.read(&mut buffer)? {
            is_intact &= buffer[..len] == pattern[received % PERIOD..][..len];
            received += len;
        }
        if !is_intact || sender.join().expect("the sender does not panic")? != received {
            return Err("the proxy changed the bytes".into());
        }
        Ok(Tally { messages: received as u64 >> 10, ..Tally::default() })
    })
}
