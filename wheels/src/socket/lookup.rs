//! Finding a peer's addresses without blocking the loop.

use super::SocketFactory;
use super::error::Fault;
use super::place::Place;
use lenore_drivers::Address;
use lenore_kernel::source::{Port, Ready};
use lenore_kernel::{Cx, Offload, Session};
use std::cell::Cell;
use std::rc::Rc;

type Found = Result<Vec<Address>, Fault>;

/// Wakes a source when the addresses are known. Dropping it gives up.
pub(super) struct Lookup {
    found: Rc<Cell<Option<Found>>>,
    job: Option<Offload>,
}

impl Lookup {
    #[track_caller]
    pub(super) fn start<S: Session>(
        cx: &mut Cx<S>,
        factory: &SocketFactory,
        place: Result<Place, Fault>,
        port: Port,
    ) -> Self {
        let (found, resolver) = (Rc::new(Cell::new(None)), factory.resolver_for(cx.is_simulated()));
        let slot = found.clone();
        let finish = move |result| {
            slot.set(Some(result));
            port.wake(Ready::NONE);
        };
        let job = match place {
            Ok(place @ Place::Named { .. }) if !cx.is_simulated() => Some(
                cx.offload(move || place.resolve(&resolver), move |_, _, result| finish(result)),
            ),
            place => {
                finish(place.and_then(|place| place.resolve(&resolver)));
                None
            }
        };
        Self { found, job }
    }

    pub(super) fn take(&self) -> Option<Found> {
        self.found.take()
    }
}

impl Drop for Lookup {
    fn drop(&mut self) {
        if let Some(job) = self.job.take() {
            job.cancel();
        }
    }
}
