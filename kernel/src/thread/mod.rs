//! Other threads.

mod offload;
mod pool;
mod waker;

pub use offload::Offload;
pub(crate) use waker::Doorbell;
pub use waker::ThreadWaker;
