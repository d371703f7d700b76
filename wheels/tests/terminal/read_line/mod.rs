//! ReadLine, as its user sees it.

mod drawing;
mod history;
mod input;
mod output;

use crate::support::Pty;
use lenore_kernel::{Cause, Cx, Ended, Result, Session, run};
use lenore_wheels::{ReadLine, Typed};

/// Says what it gets. The line `hide` asks for a secret.
struct Repl(ReadLine<Self>);

impl Session for Repl {
    fn stop(&mut self, _: &mut Cx<Self>, _: &Cause) -> Result {
        self.0.put("bye");
        Ok(())
    }
}

impl Repl {
    fn input(&mut self, _: &mut Cx<Self>, input: Typed) {
        match input {
            Typed::Line(line) if line == "hide" => return self.0.get_hidden("Secret: "),
            Typed::Line(line) if line.starts_with("hush") => self.0.put(line.len()),
            Typed::Line(line) => self.0.put(format_args!("got {line:?}")),
            Typed::End => return,
            other => self.0.put(format_args!("{other:?}")),
        }
        self.0.get("> ");
    }

    fn run(prepare: impl FnOnce(&ReadLine<Self>) -> Result + 'static) -> Ended {
        run(|cx| {
            let console = ReadLine::new(cx, "repl", Self::input)?;
            console.get("> ");
            prepare(&console)?;
            Ok(Self(console))
        })
    }
}

fn repl(prepare: impl FnOnce(&ReadLine<Repl>) -> Result + 'static) -> Pty {
    let mut pty = Pty::run(|| Repl::run(prepare));
    pty.wait_until("the prompt", |pty| pty.text().contains('>'));
    pty
}

/// Waits for exactly these rows, and the cursor at this row and column.
#[track_caller]
fn expect(pty: &mut Pty, rows: &[&str], cursor: (usize, usize)) {
    pty.wait_until(&format!("{rows:?} with the cursor at {cursor:?}"), |pty| {
        let all: Vec<_> = pty.screen().rows(0, 80).map(|row| row.trim_end().to_owned()).collect();
        let (row, column) = pty.screen().cursor_position();
        all.join("\n").trim_end() == rows.join("\n") && (row.into(), column.into()) == cursor
    });
}
