//! What a filter asks of its stream: to hold input back, to close, or to time a record.

use super::{Inflow, Outflow, State, Stream};
use crate::WheelError;
use lenore_filters::{FilterError, Flow};
use lenore_kernel::source::Io;
use std::time::Duration;

/// The time that an unfinished record has been given.
#[derive(Clone, Copy)]
pub(super) struct RecordClock {
    limit: Duration,
    started: Duration,
}

impl RecordClock {
    pub(super) fn deadline(self) -> Duration {
        self.started.saturating_add(self.limit)
    }
}

impl State {
    /// Only output can release the filter, so it holds nothing once the output has ended.
    #[inline]
    pub(super) fn is_held_by_filter(&self) -> bool {
        self.held && self.outflow == Outflow::Flowing
    }

    /// Starts, restarts or stops the clock after a batch of input.
    #[cold]
    pub(super) fn time_record(&mut self, io: &mut Io, limit: Option<Duration>, is_new: bool) {
        let clock = &mut self.extras().record_clock;
        if is_new || clock.map(|clock| clock.limit) != limit {
            *clock = limit.map(|limit| RecordClock { limit, started: io.now() });
            self.set_deadline(io);
        }
        self.is_timing_record = limit.is_some();
    }
}

impl Stream {
    pub(super) fn flow_changed(&self, state: &mut State, flow: Flow) {
        if flow == Flow::Over {
            // The write that empties the queue finds both directions ended, and closes.
            (state.inflow, state.interrupted) = (Inflow::Ended, true);
            if state.outflow == Outflow::Flowing {
                state.outflow = Outflow::Ending;
            }
            self.flush_soon(state);
        } else if std::mem::take(&mut state.held) {
            self.reconsider_input(state);
        }
    }

    /// Fails the stream if a record's time is over.
    #[cold]
    pub(super) fn check_record_clock(&self, io: &mut Io) {
        let mut guard = self.state.borrow_mut();
        let state = &mut *guard;
        let clock = state.extras.as_ref().and_then(|extras| extras.record_clock);
        let Some(clock) = clock.filter(|clock| io.now() >= clock.deadline()) else { return };
        if !state.accepts_input(&self.port, io) {
            // It is not the peer who is slow.
            let limit =
                Some(clock.limit).filter(|it| state.inflow != Inflow::Ended && !it.is_zero());
            return state.time_record(io, limit, true);
        }
        state.time_record(io, None, true);
        let queued = state.output.buffer().len();
        if let Some(filter) = &mut state.filter {
            filter.expire(state.output.buffer());
        }
        self.filter_replied(state, queued);
        drop(guard);
        self.fail(io, WheelError::Filter(FilterError::TimedOut { limit: clock.limit }));
    }
}
