//! Runs the shell lines on its stdin, a few at a time. Killing a worker loses no job.
//!
//! Try `seq 6 | sed 's/.*/sleep 5; echo &/' | workqueue`, and `kill -9` one of the pids it prints.

use clap::Parser;
use lenore::prelude::*;
use lenore::rings::{RingClient, RingError, RingService, Rings, Taken, Want};
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

/// Runs each line of stdin as a shell command. A job whose worker is killed is run again.
#[derive(Parser)]
struct Options {
    /// How many jobs run at once
    #[arg(long, short = 'j', default_value_t = 2, value_parser = clap::value_parser!(u16).range(1..))]
    workers: u16,
}

/// Fills the ring, and ends the program when every job is done.
struct Boss {
    stdin: ReadWrite<Self>,
    rings: RingClient,
    unfinished: usize,
    status: u8,
}

impl Session for Boss {
    fn child(&mut self, cx: &mut Cx<Self>, _: SessionId, change: Change) -> Result {
        if let Change::Stopped(Cause::Failed(_)) = change {
            cx.exit(1);
        }
        Ok(())
    }
}

impl Boss {
    fn start(cx: &mut Cx<Self>, workers: u16) -> Result<Self> {
        cx.spawn(|cx| RingService::start(cx, "rings", Rings::default()))?;
        let (boss, rings) = (cx.addr(), RingClient::find(cx, "rings")?);
        // A job that is killed every time must not be tried for ever.
        let mut plan = Supervision::new(Strategy::OneForOne)
            .intensity(10 * usize::from(workers), Duration::from_secs(120));
        for number in 1..=workers {
            plan = plan.child(format!("worker {number}"), Restart::Permanent, move |cx| {
                Worker::start(cx, boss, rings)
            });
        }
        cx.spawn(|cx| plan.start(cx))?;
        let stdin = ReadWrite::stdin(cx)?;
        stdin.input(Lines::strict(), Self::line);
        stdin.on_error(|_, _, error| Err(error));
        stdin.on_close(Self::check);
        Ok(Self { stdin, rings, unfinished: 0, status: 0 })
    }

    fn line(&mut self, cx: &mut Cx<Self>, line: &str) -> Result {
        let line = line.trim_start_matches('\u{feff}').trim();
        if !line.is_empty() {
            self.rings.with(cx, |rings| rings.push("jobs", line))??;
            self.unfinished += 1;
        }
        Ok(())
    }

    fn done(&mut self, cx: &mut Cx<Self>, has_succeeded: bool) {
        self.unfinished -= 1;
        self.status |= u8::from(!has_succeeded);
        self.check(cx);
    }

    fn check(&mut self, cx: &mut Cx<Self>) {
        if self.unfinished == 0 && !self.stdin.is_open() {
            cx.exit(self.status);
        }
    }
}

struct Worker {
    boss: Addr<Boss>,
    rings: RingClient,
    run: Option<Run<Self>>,
}

impl Session for Worker {}

impl Worker {
    fn start(cx: &mut Cx<Self>, boss: Addr<Boss>, rings: RingClient) -> Result<Self> {
        let worker = Self { boss, rings, run: None };
        worker.ask(cx).map(|()| worker)
    }

    /// The lease has no term: it ends when this session does.
    fn ask(&self, cx: &mut Cx<Self>) -> Result {
        self.rings.wait(cx, Want::shift("jobs").leased(Duration::MAX), Self::work)?;
        Ok(())
    }

    fn work(&mut self, cx: &mut Cx<Self>, job: Result<Option<Taken>, RingError>) -> Result {
        let Some(Taken { value, lease: Some(lease), .. }) = job?.filter(|_| !cx.is_stopping())
        else {
            return Ok(());
        };
        let line = String::from_utf8(value)?;
        let run = Run::shell(cx, &line).on_exit(move |me, cx, status| -> Result {
            match status.signal() {
                Some(_) if cx.is_stopping() => return Ok(()),
                Some(_) => return Err(format!("its job ended with {status}, and goes back").into()),
                None => me.rings.with(cx, |rings| rings.acknowledge(lease))??,
            }
            cx.post(me.boss, Boss::done, status.success());
            me.ask(cx)
        });
        eprintln!("pid {} runs {line:?}", self.run.insert(run.spawn()?).id());
        Ok(())
    }
}

fn main() -> Ended {
    let options = Options::parse();
    lenore::run(|cx| Boss::start(cx, options.workers))
}
