//! Blocking work, off the loop.

use super::ThreadWaker;
use super::pool::Pool;
use crate::failure::panic_error;
use crate::io::{Ending, Io, Port, Ready, Role, Source};
use crate::{Cx, Outcome, Result, Session};
use crossbeam_channel::Receiver;
use std::any::type_name;
use std::cell::Cell;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;

/// Work that runs on another thread. Dropping this handle changes nothing.
#[derive(Clone, Debug)]
pub struct Offload(Option<Port>);

impl Offload {
    /// Releases the session, and drops the result. Work that has not begun is skipped; work that has
    /// cannot be interrupted, but nobody waits for it.
    pub fn cancel(&self) {
        if let Some(port) = &self.0 {
            port.release();
            port.then(|io| io.close());
        }
    }
}

struct Pending<S, T, H> {
    name: &'static str,
    result: Receiver<Result<T>>,
    handler: Cell<Option<H>>,
    /// The worker has only a weak reference, by which it tells whether the work is still wanted.
    waker: Arc<ThreadWaker>,
    session: PhantomData<S>,
}

impl<S: Session, T: 'static, R: Outcome, H> Source for Pending<S, T, H>
where
    H: FnOnce(&mut S, &mut Cx<S>, T) -> R + 'static,
{
    fn ready(&self, io: &mut Io, _: Ready) {
        let Ok(result) = self.result.try_recv() else { return };
        match (result, self.handler.take()) {
            (Err(error), _) if io.session().is_none() => {
                io.warn(format_args!("{} {error}", self.name))
            }
            (Err(error), _) => io.deliver(self.name, |_: &mut S, _| Err(error)),
            (Ok(value), Some(handler)) => {
                io.deliver(type_name::<H>(), |me, cx| handler(me, cx, value))
            }
            (Ok(_), None) => {}
        }
        io.close();
    }

    /// The work may be a write that matters, so the run waits for it even without a session.
    fn linger(&self, io: &mut Io, ending: Ending) {
        if ending == Ending::CutOff {
            io.cut_off(self.describe());
            io.close();
        }
    }

    fn describe(&self) -> String {
        format!("offloaded work {}", self.name)
    }
}

/// Other threads.
impl<S: Session> Cx<'_, S> {
    /// Runs `work` on another thread, and then `handler` with its result.
    ///
    /// At most [`Limits::threads`](crate::Limits::threads) run at once, and the rest wait in order.
    /// The work holds this session. A panic in it fails the session, as one in a handler would.
    ///
    /// ```
    /// # use lenore_kernel::*;
    /// # let ended = run(|cx| {
    /// cx.offload(|| std::fs::metadata("/"), |_, _, found| println!("{found:?}"));
    /// # Ok(()) });
    /// # assert!(ended.is_success());
    /// ```
    #[track_caller]
    pub fn offload<T: Send + 'static, R: Outcome, W: FnOnce() -> T + Send + 'static>(
        &mut self,
        work: W,
        handler: impl FnOnce(&mut S, &mut Cx<S>, T) -> R + 'static,
    ) -> Offload {
        let (pool, threads) = (self.local::<Pool>(), self.limits().threads);
        let mut handle = None;
        let started = self.add_source(Role::Debt, |port| {
            let (sender, result) = crossbeam_channel::bounded(1);
            let waker = Arc::new(port.thread_waker());
            let (name, handler) = (type_name::<W>(), Cell::new(Some(handler)));
            let pending = Pending { name, result, handler, waker, session: PhantomData };
            let wanted = Arc::downgrade(&pending.waker);
            let job = move || {
                if wanted.strong_count() > 0 {
                    let _ = sender.send(catch_unwind(AssertUnwindSafe(work)).map_err(panic_error));
                }
                wanted.upgrade().inspect(|waker| waker.wake());
            };
            // Dropping unwanted work, or its result, runs the user's code too.
            pool.run(Box::new(|| drop(catch_unwind(AssertUnwindSafe(job)))), threads)?;
            handle = Some(port);
            std::io::Result::Ok(Rc::new(pending))
        });
        if let Err(error) = started {
            self.core.fail(self.route, "its `offload`", error.into());
        }
        Offload(handle)
    }
}
