//! Runs the shell lines on its stdin, a few at a time. Killing a worker loses no job.
//!
//! Try `seq 6 | sed 's/.*/sleep 5; echo &/' | workqueue`, and `kill -9` one of the pids it prints.

use clap::Parser;
use lenore::prelude::*;
use lenore::rings::{LeaseId, RingClient, RingError, RingService, Rings, Taken, Want};
use std::collections::HashMap;
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

const MAX_ATTEMPTS: u32 = 5;

/// Runs each line of stdin as a shell command. A job that is killed is tried up to five times.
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
    last_job: usize,
    /// How often each has been killed.
    unfinished: HashMap<usize, u32>,
    status: u8,
}

impl Session for Boss {}

impl Boss {
    fn start(cx: &mut Cx<Self>, workers: u16) -> Result<Self> {
        cx.spawn(|cx| RingService::start(cx, "rings", Rings::default()))?;
        let (boss, rings) = (cx.addr(), RingClient::find(cx, "rings")?);
        let mut plan =
            Supervision::new(Strategy::OneForOne).intensity(usize::MAX, Duration::from_secs(2));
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
        Ok(Self { stdin, rings, last_job: 0, unfinished: HashMap::new(), status: 0 })
    }

    fn line(&mut self, cx: &mut Cx<Self>, line: &str) -> Result {
        let line = line.trim_start_matches('\u{feff}').trim();
        if !line.is_empty() {
            self.last_job += 1;
            self.rings
                .with(cx, |rings| rings.push("jobs", format!("{} {line}", self.last_job)))??;
            self.unfinished.insert(self.last_job, 0);
        }
        Ok(())
    }

    /// A job that is killed every time must not keep the others waiting for ever.
    fn may_retry(&mut self, _: &mut Cx<Self>, job: usize) -> bool {
        let deaths = self.unfinished.entry(job).or_default();
        *deaths += 1;
        *deaths < MAX_ATTEMPTS
    }

    fn done(&mut self, cx: &mut Cx<Self>, job: usize, has_succeeded: bool) {
        self.unfinished.remove(&job);
        if !has_succeeded {
            eprintln!("job {job} has failed");
            self.status = 1;
        }
        self.check(cx);
    }

    fn check(&mut self, cx: &mut Cx<Self>) {
        if self.unfinished.is_empty() && !self.stdin.is_open() {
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
        let job = String::from_utf8(value)?;
        let (number, line) = job.split_once(' ').ok_or("a job has no number")?;
        let number = number.parse()?;
        let run = Run::shell(cx, line).on_exit(move |me, cx, status| match status.signal() {
            Some(_) if cx.is_stopping() => Ok(()),
            Some(_) if cx.call(me.boss, Boss::may_retry, number)? => {
                Err(format!("job {number} ended with {status}, and goes back").into())
            }
            _ => me.finish(cx, lease, number, status.success()),
        });
        match run.spawn() {
            Ok(run) => eprintln!("pid {} runs {line:?}", self.run.insert(run).id()),
            Err(error) => {
                cx.warn(error);
                self.finish(cx, lease, number, false)?;
            }
        }
        Ok(())
    }

    fn finish(
        &mut self,
        cx: &mut Cx<Self>,
        lease: LeaseId,
        job: usize,
        has_succeeded: bool,
    ) -> Result {
        self.rings.with(cx, |rings| rings.acknowledge(lease))??;
        cx.post(self.boss, Boss::done, (job, has_succeeded));
        self.ask(cx)
    }
}

fn main() -> Ended {
    let options = Options::parse();
    lenore::run(|cx| Boss::start(cx, options.workers))
}
