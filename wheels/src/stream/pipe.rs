//! One stream's input as another's output.

use super::input::{Batch, Halt, Reader};
use super::{Outflow, Phase, State, Stream};
use crate::{Pacer, ReadWrite, WheelError};
use lenore_drivers::{Conn, Splicer};
use lenore_filters::{FilterError, Item};
use lenore_kernel::Result;
use lenore_kernel::source::{Io, Port};
use rustix::io::ioctl_fionbio;
use std::cell::{Cell, RefCell};
use std::io;
use std::panic::Location;
use std::rc::{Rc, Weak};

const SPLICES_PER_TURN: usize = 16;

thread_local! {
    static SPLICER: io::Result<Splicer> = Splicer::new();
}

type Transform = Box<dyn FnMut(&[u8], &mut Vec<u8>) -> Result>;

struct Pipe {
    sink: Weak<Stream>,
    transform: Option<RefCell<Transform>>,
    is_nonblocking: Cell<bool>,
    made_at: &'static Location<'static>,
}

impl Reader for Pipe {
    fn deliver(&self, stream: &Stream, io: &mut Io, batch: &mut Batch) -> Halt {
        let sink = self.sink.upgrade();
        let Some(sink) = sink.filter(|sink| sink.state.borrow().outflow == Outflow::Flowing) else {
            let write_error = stream.state.borrow_mut().extras().write_error.take();
            stream.set_paused(true);
            return write_error.map(WheelError::Write).map_or(Halt::Interrupted, Halt::Failed);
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
        let is_bulk = bytes.len() >= Port::READ_SIZE && self.transform.is_none();
        self.queue(&sink, &bytes[sink.write_through(io, bytes)..]);
        if is_bulk && !io.is_shutting_down() {
            let mut rest = Vec::new();
            let spliced = self.splice(stream, &sink, &mut rest);
            self.queue(&sink, &rest);
            if let Err(error) = spliced {
                return Halt::Failed(WheelError::Read(error));
            }
        }
        Halt::Hungry
    }
}

impl Pipe {
    fn queue(&self, sink: &Stream, bytes: &[u8]) {
        if !bytes.is_empty() {
            sink.put_raw(Item::Bytes(bytes), self.made_at);
        }
    }

    /// Goes on with a bulk transfer inside the OS, while both are bare sockets and the sink keeps up.
    fn splice(&self, stream: &Stream, sink: &Stream, rest: &mut Vec<u8>) -> io::Result<()> {
        let (from, to) = (stream.state.borrow(), sink.state.borrow());
        let sockets = [&from, &to].map(|state| state.conn.as_ref().and_then(Conn::bare_socket));
        let ([Some(source), Some(target)], true) = (sockets, to.is_clear()) else { return Ok(()) };
        if !self.is_nonblocking.replace(true) {
            [source, target].into_iter().try_for_each(|socket| ioctl_fionbio(socket, true))?;
        }
        SPLICER.with(|splicer| {
            let Ok(splicer) = splicer else { return Ok(()) };
            for _ in 0..SPLICES_PER_TURN {
                match splicer.transfer((source, target), Port::READ_SIZE, rest) {
                    Ok(1..) if rest.is_empty() => {}
                    Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
                    // The next read meets the end of input, or the lack of it, again.
                    _ => break,
                }
            }
            Ok(())
        })
    }
}

impl State {
    /// Whether bytes could go straight to the driver.
    fn is_clear(&self) -> bool {
        self.phase == Phase::Open && self.writable && self.output.is_empty()
    }

    /// For a stream whose peer has gone. The OS's buffer bounds what is left to read, and the sink may
    /// be waiting for the very output that can no longer be written.
    pub(super) fn stop_waiting_for_pipe(&mut self) {
        let extras = self.extras();
        extras.piped.iter().for_each(|(pace, _)| extras.pacing.unfollow_one(pace));
    }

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
        let is_clear = state.is_clear();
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
        let pipe = Pipe {
            sink: weak.clone(),
            transform,
            is_nonblocking: false.into(),
            made_at: Location::caller(),
        };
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
