//! Where there is no inotify, followed files are only polled.

use lenore_kernel::source::Port;
use lenore_kernel::{Cx, Session};
use std::ffi::OsStr;
use std::os::fd::BorrowedFd;
use std::path::Path;

pub(super) enum Notifier {}

pub(super) enum Subscription {}

impl Notifier {
    pub(super) fn of_kernel<S: Session>(_: &mut Cx<S>) -> Option<Self> {
        None
    }

    pub(super) fn watch_file(&self, _: BorrowedFd, _: &Port) -> Option<Subscription> {
        match *self {}
    }

    pub(super) fn watch_name(&self, _: &Path, _: &OsStr, _: &Port) -> Option<Subscription> {
        match *self {}
    }
}
