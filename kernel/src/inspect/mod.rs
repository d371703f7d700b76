//! Seeing inside a running kernel.

mod brief;
mod snapshot;
mod stopwatch;

pub(crate) use brief::brief;
pub use snapshot::{Holder, SessionInfo, Snapshot};
pub(crate) use stopwatch::Stopwatch;
