//! One stream's input as another's output.

use super::input::{Batch, Halt, Reader};
use super::{Outflow, Phase, State, Stream};
use crate::{Pacer, ReadWrite};
use lenore_filters::{FilterError, Item};
use lenore_kernel::Result;
use lenore_kernel::source::Io;
use std::cell::RefCell;
use std::panic::Location;
use std::rc::{Rc, Weak};

type Transform = Box<dyn FnMut(&[u8], &mut Vec<u8>) -> Result>;

struct Pipe {
    sink: Weak<Stream>,
    transform: Option<RefCell<Transform>>,
    made_at: &'static Location<'static>,
}

impl Reader for Pipe {
    fn deliver(&self, stream: &Stream, io: &mut Io, batch: &mut Batch) -> Halt {
        let sink = self.sink.upgrade();
        let Some(sink) = sink.filter(|sink| sink.state.borrow().outflow == Outflow::Flowing) else {
            stream.set_paused(true);
            return Halt::Interrupted;
        };
        let (bytes, scratch) = batch.take_all();
        let bytes = match &self.transform {
            Some(_) if bytes.is_empty() => return Halt::Starved,
            Some(transform) => match transform.borrow_mut()(bytes, scratch) {
                Ok(()) => scratch,
                Err(error) => return Halt::Refused(FilterError::Other(error)),
            },
            None => bytes,
        };
        let rest = &bytes[sink.write_through(io, bytes)..];
        if !rest.is_empty() {
            sink.put_raw(Item::Bytes(rest), self.made_at);
        }
        Halt::Hungry
    }
}

impl State {
    /// Undoes what `pipe` has set besides the reader.
    pub(super) fn unpipe(&mut self) {
        if let Some(extras) = &mut self.extras
            && let Some((pace, on_end)) = extras.piped.take()
        {
            extras.pacing.unfollow_one(&pace);
            extras.on_end.take_if(|event| Rc::ptr_eq(event, &on_end));
        }
    }
}

impl Stream {
    /// Writes what the driver takes at once, which spares copying it into an empty queue.
    fn write_through(&self, io: &Io, bytes: &[u8]) -> usize {
        let state = &mut *self.state.borrow_mut();
        let is_clear = state.phase == Phase::Open && state.writable && state.output.is_empty();
        let Some(conn) = state.conn.as_mut().filter(|_| is_clear && !bytes.is_empty()) else {
            return 0;
        };
        // An error comes up again when the bytes are written from the queue.
        let written = conn.write(bytes).unwrap_or(0);
        let wants_flush = conn.wants_flush();
        let extras = state.extras();
        extras.owes_flushed = true;
        if wants_flush || extras.on_flushed.is_some() {
            self.flush_soon(state);
        }
        state.note_activity(io);
        written
    }
}

/// Piping.
impl<S> ReadWrite<S> {
    /// Passes all input on to `sink`, past its filter, until [`input`](Self::input) is set again. This
    /// wheel's own filter becomes [`Stream`](lenore_filters::Stream).
    ///
    /// This wheel is [paced by](Self::paced_by) the sink, and the end of its input shuts down the
    /// sink's output. To keep that open, set [`on_end`](Self::on_end) afterwards. An error does not
    /// end the sink, and a sink that has closed pauses this wheel.
    #[track_caller]
    pub fn pipe<T>(&self, sink: &ReadWrite<T>) {
        self.set_pipe(sink, None);
    }

    /// Like [`pipe`](Self::pipe), but the sink gets what `transform` appends to its second argument
    /// for each piece of input. An error from it fails this wheel.
    #[track_caller]
    pub fn pipe_with<T>(
        &self,
        sink: &ReadWrite<T>,
        transform: impl FnMut(&[u8], &mut Vec<u8>) -> Result + 'static,
    ) {
        self.set_pipe(sink, Some(Box::new(transform)));
    }

    #[track_caller]
    fn set_pipe<T>(&self, sink: &ReadWrite<T>, transform: Option<Transform>) {
        let (weak, transform) = (Rc::downgrade(&sink.stream), transform.map(RefCell::new));
        let pipe = Pipe { sink: weak.clone(), transform, made_at: Location::caller() };
        self.stream.set_reader(Some(Box::new(lenore_filters::Stream)), Box::new(pipe));
        let on_end =
            Rc::new(move |_: &mut Io| _ = weak.upgrade().inspect(|sink| sink.shutdown_output()));
        let pace = sink.pace();
        // Being held back by its own output too could deadlock a pair of pipes.
        self.set_self_paced(false);
        self.paced_by(&pace);
        let mut state = self.stream.state.borrow_mut();
        state.extras().piped = Some((pace, on_end.clone()));
        let old = state.extras().on_end.replace(on_end);
        drop(state);
        drop(old);
    }
}
