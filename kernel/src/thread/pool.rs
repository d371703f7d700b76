//! The threads that run a kernel's blocking work. They start on demand and end when idle.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{io, thread};

const IDLE_LIMIT: Duration = Duration::from_secs(10);

/// Must not panic.
type Work = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub(super) struct Pool(Arc<Crew>);

#[derive(Default)]
struct Crew {
    state: Mutex<State>,
    has_news: Condvar,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Work>,
    threads: usize,
    idle: usize,
    is_closed: bool,
}

impl Pool {
    /// Fails only if there is no thread and none can be started.
    pub(super) fn run(&self, work: Work, max_threads: usize) -> io::Result<()> {
        let mut state = self.0.lock();
        if state.waiting.len() >= state.idle && state.threads < max_threads.max(1) {
            let crew = self.0.clone();
            match thread::Builder::new().name("lenore-offload".into()).spawn(move || crew.serve()) {
                Ok(_) => state.threads += 1,
                Err(error) if state.threads == 0 => return Err(error),
                Err(_) => {}
            }
        }
        state.waiting.push_back(work);
        self.0.has_news.notify_one();
        Ok(())
    }
}

impl Crew {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn serve(&self) {
        while let Some(work) = self.next() {
            work();
        }
    }

    fn next(&self) -> Option<Work> {
        let mut state = self.lock();
        state.idle += 1;
        let is_dull = |state: &mut State| state.waiting.is_empty() && !state.is_closed;
        let waited = self.has_news.wait_timeout_while(state, IDLE_LIMIT, is_dull);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.idle -= 1;
        let work = state.waiting.pop_front();
        state.threads -= usize::from(work.is_none());
        work
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.0.lock().is_closed = true;
        self.0.has_news.notify_all();
    }
}
