//! Sends every line back.

use clap::Parser;
use lenore::prelude::*;

/// Sends every line back.
#[derive(Parser)]
struct Options {
    /// Where to listen; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7000")]
    listen: String,
}

struct Echo(ReadWrite<Self>);

impl Session for Echo {}

impl Echo {
    fn start(_: &mut Cx<Self>, io: ReadWrite<Self>) -> Result<Self> {
        io.input(Lines::bytes(), |echo, _, line| echo.0.put(line));
        Ok(Self(io))
    }
}

fn main() -> Ended {
    let options = Options::parse();
    lenore::run(|cx| {
        let server = Server::listen(cx, &options.listen, Echo::start)?;
        println!("listening on {}", server.address());
        Ok(server)
    })
}
