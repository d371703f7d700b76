//! Follows files by name, as `tail -F` does.

use clap::Parser;
use lenore::prelude::*;
use std::num::ParseIntError;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// Prints the ends of files, and then what is added to them, through rotation and truncation.
#[derive(Parser)]
struct Options {
    /// Start with the last NUM lines, or with +NUM at that line
    #[arg(short = 'n', long, value_name = "NUM", default_value = "10")]
    #[arg(value_parser = parse_lines, allow_negative_numbers = true)]
    lines: TailStart,
    /// Print no headers with the files' names
    #[arg(short, long)]
    quiet: bool,
    /// What to follow; a file need not be there yet
    #[arg(required = true)]
    files: Vec<PathBuf>,
}

fn parse_lines(text: &str) -> Result<TailStart, ParseIntError> {
    Ok(match text.strip_prefix('+') {
        Some(line) => TailStart::AfterLines(line.parse::<u64>()?.saturating_sub(1)),
        None => TailStart::LinesBack(text.strip_prefix('-').unwrap_or(text).parse()?),
    })
}

struct Tail {
    stdout: ReadWrite<Self>,
    files: Vec<(PathBuf, FollowTail<Self>)>,
    has_headers: bool,
    last_header: Option<usize>,
    turn: Turn,
}

/// Which files may print.
#[derive(Clone, Copy, PartialEq)]
enum Turn {
    /// At the start, each in order until it has caught up.
    Backlog(usize),
    /// One whose last read ended inside a line.
    MidLine(usize),
    All,
}

impl Session for Tail {}

impl Tail {
    fn start(cx: &mut Cx<Self>, options: Options) -> Result<Self> {
        let stdout = ReadWrite::stdout(cx)?;
        stdout.set_vital(true);
        let has_headers = options.files.len() > 1 && !options.quiet;
        let mut tail =
            Self { stdout, files: Vec::new(), has_headers, last_header: None, turn: Turn::All };
        for path in options.files {
            if let Err(error) = tail.follow(cx, path, options.lines) {
                eprintln!("tail: {error}");
            }
        }
        if tail.files.is_empty() {
            return Err("there is no file to follow".into());
        }
        tail.begin_backlog(0);
        Ok(tail)
    }

    fn follow(&mut self, cx: &mut Cx<Self>, path: PathBuf, start: TailStart) -> Result {
        let index = self.files.len();
        let file = FollowTail::path(&path).start(start);
        let file = file.open(cx, || Stream, move |tail, _, bytes| tail.print(index, bytes))?;
        file.on_idle(move |tail, _| tail.caught_up(index));
        file.on_reset(move |tail, _, why| {
            eprintln!("tail: {}: {why}", tail.files[index].0.display());
        });
        file.paced_by(&self.stdout);
        if !file.has_file() {
            eprintln!("tail: {}: waiting for it to appear", path.display());
        }
        self.files.push((path, file));
        Ok(())
    }

    fn print(&mut self, index: usize, bytes: &[u8]) {
        self.print_header(index);
        self.stdout.put_raw(bytes);
        if self.turn != Turn::Backlog(index) {
            self.set_turn(if bytes.ends_with(b"\n") { Turn::All } else { Turn::MidLine(index) });
        }
    }

    fn print_header(&mut self, index: usize) {
        if self.has_headers && self.last_header != Some(index) {
            self.stdout.put_raw(if self.last_header.is_some() { "\n==> " } else { "==> " });
            self.stdout.put_raw(self.files[index].0.as_os_str().as_bytes());
            self.stdout.put_raw(" <==\n");
            self.last_header = Some(index);
        }
    }

    fn caught_up(&mut self, index: usize) {
        if self.turn == Turn::Backlog(index) {
            self.begin_backlog(index + 1);
        } else if self.turn == Turn::MidLine(index) {
            self.set_turn(Turn::All);
        }
    }

    fn begin_backlog(&mut self, index: usize) {
        let Some((_, file)) = self.files.get(index) else { return self.set_turn(Turn::All) };
        if file.has_file() {
            self.print_header(index);
        }
        self.set_turn(Turn::Backlog(index));
    }

    fn set_turn(&mut self, turn: Turn) {
        if std::mem::replace(&mut self.turn, turn) == turn {
            return;
        }
        for (index, (_, file)) in self.files.iter().enumerate() {
            match turn {
                Turn::Backlog(only) | Turn::MidLine(only) if only != index => file.pause(),
                _ => file.resume(),
            }
        }
    }
}

fn main() -> Ended {
    let options = Options::parse();
    lenore::run(|cx| Tail::start(cx, options))
}
