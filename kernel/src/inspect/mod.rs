//! Seeing inside a running kernel.

mod snapshot;
mod stopwatch;

pub use snapshot::{Holder, SessionInfo, Snapshot};
pub(crate) use stopwatch::Stopwatch;
