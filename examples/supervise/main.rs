//! Runs the processes of a Procfile, as foreman does, and labels their output.

mod entry;
mod procfile;

use clap::Parser;
use entry::{Console, Entry};
use lenore::prelude::*;
use procfile::Options;
use std::{rc::Rc, time::Duration};

fn main() -> Ended {
    let options = Options::parse();
    lenore::run(|cx| {
        let processes = options.processes()?;
        let console = Rc::new(Console::new(cx, &processes)?);
        // Nothing is ever given up on, but one that keeps failing is started ever more slowly.
        let mut plan =
            Supervision::new(Strategy::OneForOne).intensity(usize::MAX, Duration::from_secs(10));
        for process in processes {
            let (name, console) = (process.name.clone(), console.clone());
            let start = move |cx: &mut Cx<_>| Entry::start(cx, &process, &console, options.restart);
            match options.restart {
                true => plan = plan.child(name, Restart::Permanent, start),
                false => _ = cx.spawn(start)?,
            }
        }
        plan.start(cx)
    })
}
