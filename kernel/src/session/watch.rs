//! Watching another session for its stop.

use crate::core::Core;
use crate::event::Route;
use crate::{Cause, Cx, Outcome, Refused, Session, SessionId, Target};
use std::any::{Any, type_name_of_val};

type Post = Box<dyn FnOnce(&mut Core, Route, Cause)>;

pub(super) struct Watch {
    watcher: SessionId,
    post: Post,
}

impl Core {
    pub(super) fn tell_watchers(&mut self, index: u32, cause: &Cause) {
        let Some(extras) = &mut self.sessions[index].extras else { return };
        for Watch { watcher, post } in std::mem::take(&mut extras.watchers) {
            if self.sessions.is_alive(watcher) {
                post(self, Route { to: watcher.index, from: index }, cause.clone());
            } else {
                self.dispose(post);
            }
        }
    }
}

/// Watching other sessions.
impl<S: Session> Cx<'_, S> {
    /// Hears once when `session` stops, behind the mail that it has sent. [`sender`](Self::sender)
    /// is then that session. The watch holds neither side.
    pub fn watch<R: Outcome>(
        &mut self,
        session: impl Target<dyn Any>,
        handler: impl FnOnce(&mut S, &mut Cx<S>, Cause) -> R + 'static,
    ) -> Result<(), Refused> {
        let (index, watcher) = (session.resolve(self.core)?, self.id());
        let name = type_name_of_val(&handler);
        let post = Box::new(move |core: &mut Core, route, cause| {
            core.send(route, move |core, route| {
                core.deliver(route, name, |me, cx| handler(me, cx, cause));
            });
        });
        let shared = self.core.shared.clone();
        let watchers = &mut self.core.sessions[index].extras().watchers;
        // Before the list grows, so that it follows the live watchers only.
        if watchers.len() == watchers.capacity() {
            watchers.retain(|watch| shared.is_alive(watch.watcher));
            watchers.reserve(watchers.len());
        }
        watchers.push(Watch { watcher, post });
        Ok(())
    }

    /// Ends this session's watches on `session`.
    pub fn unwatch(&mut self, session: impl Target<dyn Any>) {
        let watcher = self.id();
        if let Ok(index) = session.resolve(self.core) {
            self.core.sessions[index].extras().watchers.retain(|watch| watch.watcher != watcher);
        }
    }
}
