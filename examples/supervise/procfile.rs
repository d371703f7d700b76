//! From the command line, the Procfile and `.env` to a list of processes.

use clap::Parser;
use lenore::prelude::*;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// Runs the processes of a Procfile. The first to exit stops the rest, and its status becomes ours.
#[derive(Parser)]
pub(crate) struct Options {
    /// The Procfile. Processes run in its folder, with the variables of the `.env` there
    #[arg(short = 'f', long, value_name = "FILE", default_value = "Procfile")]
    procfile: PathBuf,
    /// How many of each to run, as in `all=1,web=2`. Entries that it does not cover are not run
    #[arg(short = 'm', long, value_name = "NAME=COUNT", default_value = "all=1")]
    #[arg(value_delimiter = ',', value_parser = count)]
    formation: Vec<(String, u16)>,
    /// The first PORT; each entry's are 100 higher [default: PORT in .env or the environment, or 5000]
    #[arg(short, long)]
    port: Option<u16>,
    /// Restarts a process that exits, instead of stopping the rest
    #[arg(long)]
    pub(crate) restart: bool,
}

pub(crate) struct Process {
    pub(crate) name: String,
    /// Its entry's place in the Procfile.
    pub(crate) place: usize,
    pub(crate) command: String,
    pub(crate) folder: PathBuf,
    pub(crate) environment: Pairs,
}

type Pairs = Vec<(String, String)>;

impl Options {
    pub(crate) fn processes(&self) -> Result<Vec<Process>> {
        let folder = Path::new(".").join(&self.procfile).with_file_name("");
        let (entries, variables) =
            (entries(&self.procfile)?, variables(&self.procfile.with_file_name(".env"))?);
        let is_known = |name: &str| name == "all" || entries.iter().any(|entry| entry.0 == name);
        if let Some((name, _)) = self.formation.iter().find(|(name, _)| !is_known(name)) {
            return Err(format!("{} has no entry called {name:?}", self.procfile.display()).into());
        }
        let first_port = match (self.port, last(&variables, "PORT").or(std::env::var("PORT").ok()))
        {
            (None, Some(text)) => {
                text.parse().map_err(|_| format!("PORT is {text:?}, which is no port"))?
            }
            (port, _) => port.unwrap_or(5000),
        };
        let mut processes = Vec::new();
        for (place, (entry, command)) in entries.iter().enumerate() {
            let count = last(&self.formation, entry).or(last(&self.formation, "all")).unwrap_or(0);
            for instance in 1..=usize::from(count) {
                let name = format!("{entry}.{instance}");
                let port = usize::from(first_port) + 100 * place + instance - 1;
                let own = [("PORT".into(), port.to_string()), ("PS".into(), name.clone())];
                let environment = [&variables[..], &own].concat();
                processes.push(Process {
                    name,
                    place,
                    command: command.clone(),
                    folder: folder.clone(),
                    environment,
                });
            }
        }
        if processes.is_empty() {
            return Err(format!("there is nothing to run in {}", self.procfile.display()).into());
        }
        Ok(processes)
    }
}

fn last<T: Clone>(pairs: &[(String, T)], name: &str) -> Option<T> {
    pairs.iter().rfind(|pair| pair.0 == name).map(|pair| pair.1.clone())
}

fn count(text: &str) -> Result<(String, u16)> {
    let (name, count) = text.split_once('=').ok_or("expected NAME=COUNT")?;
    Ok((name.trim().into(), count.trim().parse()?))
}

fn entries(path: &Path) -> Result<Pairs> {
    pairs(path, ':', "expected `name: command`", |earlier, name, command| {
        if last(earlier, name).is_some() {
            return Err("this name is used twice");
        }
        if command.is_empty() { Err("the command is missing") } else { Ok(command.into()) }
    })
}

/// Values are read as foreman reads them: to the end of the line, with nothing substituted.
fn variables(path: &Path) -> Result<Pairs> {
    if path.metadata().map_or_else(|error| error.kind() == ErrorKind::NotFound, |it| it.is_dir()) {
        return Ok(Pairs::new());
    }
    pairs(path, '=', "expected `NAME=value`", |_, _, value| {
        let Some(quote @ ('"' | '\'')) = value.chars().next() else { return Ok(value.into()) };
        let (mut characters, mut unquoted) = (value[1..].chars(), String::new());
        loop {
            unquoted.push(
                match characters.next().ok_or("the quote is not closed on this line")? {
                    end if end == quote => break,
                    '\\' if quote == '"' => {
                        characters.next().map_or('\\', |c| if c == 'n' { '\n' } else { c })
                    }
                    other => other,
                },
            );
        }
        let rest = characters.as_str().trim_start();
        if rest.is_empty() || rest.starts_with('#') {
            Ok(unquoted)
        } else {
            Err("text follows the closing quote")
        }
    })
}

/// The lines of the form `NAME SEPARATOR VALUE`. Blank lines and comments are skipped.
fn pairs(
    path: &Path,
    separator: char,
    form: &'static str,
    value: fn(&Pairs, &str, &str) -> Result<String, &'static str>,
) -> Result<Pairs> {
    let text = std::fs::read_to_string(path)
        .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    };
    let mut pairs = Pairs::new();
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim)) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let blame = |why| format!("{}, line {number}: {why}", path.display());
        if line.contains(['\r', '\0']) {
            return Err(blame(
                "it has a stray carriage return or NUL; save the file as UTF-8 with LF or CRLF",
            )
            .into());
        }
        let (name, text) = line.split_once(separator).ok_or_else(|| blame(form))?;
        let name = name.strip_prefix("export ").unwrap_or(name).trim();
        let text = if is_name(name) { value(&pairs, name, text.trim()) } else { Err(form) };
        pairs.push((name.into(), text.map_err(blame)?));
    }
    Ok(pairs)
}
