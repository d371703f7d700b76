//! How sessions reach the rings.

use super::{LeaseId, RingError, RingService, Rings, Taken, WaitId, Want};
use lenore_kernel::{Addr, CallError, Cx, Outcome, Refused, Result, Session, Target};
use std::ops::{Deref, DerefMut};

/// A session's way to a [`RingService`]. It holds nobody.
///
/// ```
/// # use {lenore_kernel::*, lenore_sessions::rings::*, std::time::Duration};
/// # let ended = run(|cx| {
/// cx.spawn(|cx| RingService::start(cx, "rings", Rings::default()))?;
/// let client = RingClient::find(cx, "rings")?;
///
/// let job = Want::shift("jobs").leased(Duration::from_secs(60));
/// client.wait(cx, job, move |_, cx, job| -> Result {
///     let job = job?.ok_or("no job came")?;
///     println!("doing {}", job.value.escape_ascii());
///     Ok(client.with(cx, |rings| rings.acknowledge(job.lease.unwrap()))??)
/// })?;
/// client.with(cx, |rings| rings.push("jobs", "dust the bust"))??;
/// # Ok(()) });
/// # assert!(ended.is_success());
/// ```
#[derive(Clone, Copy, Debug)]
pub struct RingClient(Addr<RingService>);

impl RingClient {
    /// The client for the service with this alias or address.
    pub fn find<S: Session>(
        cx: &Cx<S>,
        service: impl Target<RingService>,
    ) -> Result<Self, Refused> {
        cx.addr_of(service).map(Self)
    }

    /// Works on the rings now, with nobody else in between. Waiters are served afterwards.
    #[inline]
    pub fn with<S: Session, T>(
        self,
        cx: &mut Cx<S>,
        work: impl FnOnce(&mut Access) -> T,
    ) -> Result<T, CallError> {
        cx.visit(self.0, |service, cx| {
            let result = work(&mut Access { service, cx });
            service.serve(cx);
            result
        })
    }

    /// Runs `handler` with the item wanted, or with `None` when the time is up. Waiters are served in
    /// order of arrival, and one that stops before its handler has run takes no item.
    ///
    /// The wait holds this session. If the service stops first, the session fails.
    #[track_caller]
    pub fn wait<S: Session, R: Outcome>(
        self,
        cx: &mut Cx<S>,
        want: Want,
        handler: impl FnOnce(&mut S, &mut Cx<S>, Result<Option<Taken>, RingError>) -> R + 'static,
    ) -> Result<WaitId, CallError> {
        let id = cx.visit(self.0, |service, _| service.next_wait())?;
        let reply = cx.reply(move |me, cx, _| -> Result {
            match self.with(cx, |access| access.service.claim(access.cx, id)) {
                Ok(Some(outcome)) => handler(me, cx, outcome).into_result(),
                Err(error) if !cx.is_stopping() => Err(error.into()),
                Ok(None) | Err(_) => Ok(()),
            }
        });
        self.with(cx, |access| access.service.wait(access.cx, id, want, reply))?;
        Ok(id)
    }
}

/// The rings, lent to one session by [`RingClient::with`]. It derefs to [`Rings`].
#[derive(Debug)]
pub struct Access<'a, 'k> {
    service: &'a mut RingService,
    cx: &'a mut Cx<'k, RingService>,
}

impl Access<'_, '_> {
    /// Takes what is wanted if it is there, without waiting.
    pub fn take_now(&mut self, want: &Want) -> Result<Option<Taken>, RingError> {
        self.service.take_now(self.cx, self.cx.sender(), want)
    }

    /// Ends a lease of this session's: the item is done with.
    pub fn acknowledge(&mut self, lease: LeaseId) -> Result<(), RingError> {
        self.service.settle(self.cx, self.cx.sender(), lease, true)
    }

    /// Ends a lease of this session's: the item returns now.
    pub fn give_back(&mut self, lease: LeaseId) -> Result<(), RingError> {
        self.service.settle(self.cx, self.cx.sender(), lease, false)
    }

    /// Calls a wait off. Its handler does not run, and an item that was on its way returns.
    pub fn cancel(&mut self, wait: WaitId) {
        self.service.cancel(self.cx, wait);
    }

    /// How many items are out on lease. They count against the limit and the quotas.
    pub fn leased(&self) -> usize {
        self.service.leased()
    }

    /// Like [`Rings::set_quota`], and counts the items that are out on lease.
    pub fn set_quota(&mut self, path: impl AsRef<[u8]>, bytes: Option<usize>) {
        self.service.set_quota(path.as_ref(), bytes);
    }
}

impl Deref for Access<'_, '_> {
    type Target = Rings;

    #[inline]
    fn deref(&self) -> &Rings {
        &self.service.rings
    }
}

impl DerefMut for Access<'_, '_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Rings {
        &mut self.service.rings
    }
}
