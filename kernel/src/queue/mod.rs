//! The event queue: a FIFO of jobs of any types.

#[cfg(test)]
mod boxed;
#[allow(unsafe_code)]
mod flat;
#[cfg(test)]
mod twins;

pub(crate) use flat::Queue;

/// Something to do later with the queue's owner, `C`.
pub(crate) trait Job<C>: 'static {
    fn run(self, owner: &mut C);
}

impl<C, F: FnOnce(&mut C) + 'static> Job<C> for F {
    #[inline(always)]
    fn run(self, owner: &mut C) {
        self(owner);
    }
}
