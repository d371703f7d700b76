//! A kernel that the test turns by hand, and the other ends of its connections.

mod peer;
mod rig;
mod tap;

pub(crate) use peer::{Peer, tcp_pair};
pub(crate) use rig::{GRACE, Probe, Rig};
pub(crate) use tap::Tap;

pub(crate) const KIB: usize = 1 << 10;
pub(crate) const MIB: usize = 1 << 20;
