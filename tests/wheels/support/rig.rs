//! A kernel with one session that does what the test says, and notes what happens to it.

use super::{Peer, tcp_pair};
use crate::common::TIMEOUT;
use lenore::prelude::*;
use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// For tests that wait for the grace period to end. The others keep the default.
pub(crate) const GRACE: Duration = Duration::from_millis(200);

type Log = Rc<RefCell<Vec<String>>>;

pub(crate) struct Probe {
    pub(crate) wheels: Vec<ReadWrite<Self>>,
    pub(crate) runs: Vec<Run<Self>>,
    pub(crate) listeners: Vec<Listener>,
    pub(crate) connectors: Vec<Connector>,
    pub(crate) datagrams: Vec<Datagram<Self>>,
    pub(crate) clients: Vec<Client<Self>>,
    pub(crate) tails: Vec<FollowTail<Self>>,
    log: Log,
}

impl Session for Probe {
    fn stop(&mut self, _: &mut Cx<Self>, cause: &Cause) -> Result {
        self.note(format_args!("stopped: {cause}"));
        Ok(())
    }
}

impl Probe {
    pub(crate) fn start(cx: &mut Cx<Self>) -> Result<Self> {
        // A timer holds the session, and is no debt.
        cx.after(100 * TIMEOUT, |_, _| ());
        Ok(Self {
            wheels: vec![],
            runs: vec![],
            listeners: vec![],
            connectors: vec![],
            datagrams: vec![],
            clients: vec![],
            tails: vec![],
            log: cx.local(),
        })
    }

    /// The first wheel.
    pub(crate) fn io(&self) -> &ReadWrite<Self> {
        &self.wheels[0]
    }

    pub(crate) fn note(&self, event: impl ToString) {
        self.log.borrow_mut().push(event.to_string());
    }

    pub(crate) fn note_line(&mut self, _: &mut Cx<Self>, line: &str) {
        self.note(line);
    }

    pub(crate) fn echo(&mut self, _: &mut Cx<Self>, line: &str) {
        self.io().put(line);
    }
}

pub(crate) struct Rig {
    pub(crate) kernel: Kernel,
    probe: Addr<Probe>,
    log: Log,
}

impl Rig {
    pub(crate) fn new() -> Self {
        let (mut kernel, mut probe) = (Kernel::new().unwrap(), None);
        // Under a parent, the probe can fail without ending the run.
        let parent = kernel.spawn(|cx| cx.spawn(Probe::start).map(|it| probe = Some(it)));
        parent.unwrap();
        Self { log: kernel.local(), kernel, probe: probe.unwrap() }
    }

    pub(crate) fn with_short_grace() -> Self {
        let mut rig = Self::new();
        rig.act(|_, cx| cx.set_limits(|limits| limits.grace = GRACE));
        rig
    }

    /// Runs `action` as one of the probe's handlers.
    #[track_caller]
    pub(crate) fn act<T>(
        &mut self,
        action: impl FnOnce(&mut Probe, &mut Cx<Probe>) -> T + 'static,
    ) -> T {
        self.kernel.call(self.probe, action, ()).unwrap()
    }

    /// Gives the probe a wheel on `conn` that notes its error and its close.
    pub(crate) fn attach(&mut self, conn: Conn, set_up: impl FnOnce(&ReadWrite<Probe>) + 'static) {
        self.act(|me, cx| {
            let io = ReadWrite::new(cx, conn).unwrap();
            io.on_error(|me, _, error| me.note(format_args!("error: {error}")));
            io.on_close(|me, _| me.note("closed"));
            set_up(&io);
            me.wheels.push(io);
        });
    }

    /// Like `attach`, on a new TCP connection.
    pub(crate) fn connect(&mut self, set_up: impl FnOnce(&ReadWrite<Probe>) + 'static) -> Peer {
        let (ours, peer) = tcp_pair();
        self.attach(ours.into(), set_up);
        peer
    }

    pub(crate) fn log(&self) -> Vec<String> {
        self.log.borrow().clone()
    }

    /// Runs the kernel until `is_so`.
    #[track_caller]
    pub(crate) fn until(&mut self, what: &str, mut is_so: impl FnMut(&mut Self) -> bool) {
        let began = Instant::now();
        while !is_so(self) {
            let last: Vec<_> = self.log.borrow().iter().rev().take(10).rev().cloned().collect();
            assert!(began.elapsed() < TIMEOUT, "gave up waiting until {what}, after {last:?}");
            let _ = self.kernel.run_for(Duration::from_millis(1));
        }
    }

    /// Waits for so many events, and takes all that have come.
    #[track_caller]
    pub(crate) fn events(&mut self, count: usize) -> Vec<String> {
        self.until("the events have come", |rig| rig.log.borrow().len() >= count);
        self.log.take()
    }

    #[track_caller]
    pub(crate) fn expect(&mut self, events: &[&str]) {
        assert_eq!(self.events(events.len()), events);
    }

    /// Gives the kernel time to do something wrong.
    #[track_caller]
    pub(crate) fn expect_nothing_for(&mut self, period: Duration) {
        let _ = self.kernel.run_for(period);
        assert_eq!(self.log.take(), [""; 0]);
    }

    #[track_caller]
    pub(crate) fn expect_nothing(&mut self) {
        self.expect_nothing_for(Duration::from_millis(30));
    }

    /// Runs until no session or wheel is left.
    #[track_caller]
    pub(crate) fn run_out(&mut self) -> Ended {
        let ended = self.kernel.run_for(TIMEOUT);
        assert!(!ended.is_paused(), "the run does not end: {:?}", self.kernel.snapshot());
        ended
    }
}
