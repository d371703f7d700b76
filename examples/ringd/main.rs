//! A server for rings that Redis clients can use. The rings live in memory only.

mod call;
mod commands;
mod connection;
mod glob;

use clap::Parser;
use connection::{Connection, Settings};
use lenore::prelude::*;
use lenore::rings::{RingClient, RingService, Rings};
use std::{path::PathBuf, rc::Rc};

/// Serves rings as Redis lists. They live in memory, and are lost when the server stops.
#[derive(Parser)]
struct Options {
    /// Where to listen; port 0 picks a free one. Beyond loopback it needs a password
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:6379")]
    listen: String,
    /// The most memory for all rings, in bytes or with K, M or G (powers of 1024)
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = size)]
    max_memory: usize,
    /// The most memory for the rings at PATH and below it; can be repeated
    #[arg(long, value_name = "PATH=SIZE", value_parser = quota)]
    quota: Vec<(String, usize)>,
    /// A file whose one line is the password that clients must give
    #[arg(long, value_name = "FILE")]
    password_file: Option<PathBuf>,
}

fn size(text: &str) -> Result<usize> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let shift = match text[digits.len()..].to_lowercase().as_str() {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        _ => return Err("the unit must be K, M or G".into()),
    };
    Ok(digits.trim().parse::<usize>()?.checked_mul(1 << shift).ok_or("too large")?)
}

fn quota(text: &str) -> Result<(String, usize)> {
    let (path, bytes) = text.rsplit_once('=').ok_or("expected PATH=SIZE")?;
    Ok((path.strip_suffix('/').unwrap_or(path).into(), size(bytes)?))
}

fn password(path: PathBuf) -> Result<String> {
    let text = std::fs::read_to_string(&path)
        .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    match text.trim_start_matches('\u{feff}').trim() {
        line if !line.is_empty() && !line.contains(['\r', '\n']) => Ok(line.into()),
        _ => {
            Err(format!("{} must hold the password and nothing else, on one line", path.display())
                .into())
        }
    }
}

fn main() -> Ended {
    let options = Options::parse();
    lenore::run(|cx| {
        // For all unsent answers and unfinished commands together.
        cx.set_limits(|limits| limits.buffers = 256 << 20);
        let mut rings = Rings::with_limit(options.max_memory);
        options.quota.iter().for_each(|(path, bytes)| rings.set_quota(path, Some(*bytes)));
        let service = cx.spawn(|cx| RingService::start(cx, "rings", rings))?;
        let password = options.password_file.map(password).transpose()?;
        let is_open = password.is_none();
        let settings = Rc::new(Settings {
            rings: RingClient::find(cx, service)?,
            password,
            waiting: 0.into(),
        });

        let server = Server::listen(cx, &options.listen, move |cx, io| {
            Connection::start(cx, io, &settings)
        })?;
        if is_open
            && server.address().inet().is_some_and(|inet| !inet.ip().to_canonical().is_loopback())
        {
            return Err(format!(
                "{} is beyond loopback, which needs --password-file",
                options.listen
            )
            .into());
        }
        println!("listening on {}", server.address());
        Ok(server)
    })
}
