//! The session for one running process, and the output that they all share.

use crate::procfile::Process;
use lenore::prelude::*;
use std::io::IsTerminal;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::rc::Rc;

const SYSTEM: &str = "system";
const COLOURS: [u8; 10] = [36, 33, 32, 35, 34, 96, 93, 92, 95, 94];

pub(crate) struct Console {
    out: ReadWrite<Supervisor>,
    width: usize,
    has_colour: bool,
}

impl Console {
    pub(crate) fn new(cx: &mut Cx<Supervisor>, processes: &[Process]) -> Result<Self> {
        let out = ReadWrite::stdout(cx)?;
        out.on_error(|_, _, error| if error.is_routine() { Ok(()) } else { Err(error) });
        out.on_close(|_, cx| cx.shutdown());
        let width =
            processes.iter().map(|process| process.name.len()).fold(SYSTEM.len(), usize::max);
        let is_plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        Ok(Self { out, width, has_colour: std::io::stdout().is_terminal() && !is_plain })
    }

    fn label(&self, name: &str, colour: u8) -> String {
        let label = format!("{name:0$} |", self.width);
        if self.has_colour { format!("\x1b[{colour}m{label}\x1b[0m ") } else { label + " " }
    }

    fn announce(&self, news: std::fmt::Arguments) {
        self.out.put(format_args!("{}{news}", self.label(SYSTEM, 1)));
    }
}

pub(crate) struct Entry {
    name: String,
    label: String,
    console: Rc<Console>,
    restarts: bool,
    _run: Run<Self>,
}

impl Session for Entry {}

impl Entry {
    pub(crate) fn start(
        cx: &mut Cx<Self>,
        process: &Process,
        console: &Rc<Console>,
        restarts: bool,
    ) -> Result<Self> {
        let run = Run::shell(cx, &process.command)
            .current_dir(&process.folder)
            .envs(process.environment.iter().cloned())
            .stdout(Lines::bytes().ending("\n"), Self::line)
            .merge_stderr()
            .paced_by(&console.out)
            .on_status(Self::exited)
            .on_exit(Self::finished)
            .spawn()?;
        console.announce(format_args!("{} started with pid {}", process.name, run.id()));
        let label = console.label(&process.name, COLOURS[process.place % COLOURS.len()]);
        Ok(Self {
            name: process.name.clone(),
            label,
            console: console.clone(),
            restarts,
            _run: run,
        })
    }

    fn line(&mut self, _: &mut Cx<Self>, line: &[u8]) {
        self.console.out.put_raw(&self.label);
        self.console.out.put(line);
    }

    /// With its process gone nothing holds this session, so it stops and a supervisor restarts it.
    fn finished(&mut self, _: &mut Cx<Self>, status: ExitStatus) {
        self.console.announce(format_args!("{} ended with {status}", self.name));
    }

    fn exited(&mut self, cx: &mut Cx<Self>, status: ExitStatus) {
        if !self.restarts && !cx.is_shutting_down() {
            let code = status.code().or(status.signal().map(|signal| 128 + signal));
            cx.exit(code.unwrap_or(1) as u8);
        }
    }
}
