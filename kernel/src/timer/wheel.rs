//! A hierarchical timing wheel: O(1) to file a deadline, and exact when it comes due.
//!
//! Time is cut into ticks of about a millisecond. A deadline is filed at the level of the highest
//! six-bit digit in which its tick differs from the present one, and moves down as time catches up.
//! Deadlines within the present tick wait in a heap. The wheel reads no clock, and cannot remove
//! one entry: its user skips those that have gone stale.

use super::Nanos;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

const TICK_BITS: u32 = 20;
const DIGIT_BITS: u32 = 6;
const BUCKETS: usize = 1 << DIGIT_BITS;

pub(super) type Entry<K> = (Nanos, K);

pub(super) struct Wheel<K> {
    tick: u64,
    near: BinaryHeap<Reverse<Entry<K>>>,
    levels: Vec<Level<K>>,
    len: usize,
}

struct Level<K> {
    occupied: u64,
    buckets: [Vec<Entry<K>>; BUCKETS],
}

impl<K: Copy + Ord> Default for Wheel<K> {
    fn default() -> Self {
        Self { tick: 0, near: BinaryHeap::new(), levels: Vec::new(), len: 0 }
    }
}

impl<K: Copy + Ord> Wheel<K> {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn insert(&mut self, entry: Entry<K>) {
        self.len += 1;
        let tick = entry.0 >> TICK_BITS;
        if tick <= self.tick {
            return self.near.push(Reverse(entry));
        }
        let depth = (tick ^ self.tick).ilog2() / DIGIT_BITS;
        while self.levels.len() <= depth as usize {
            self.levels.push(Level { occupied: 0, buckets: [const { Vec::new() }; BUCKETS] });
        }
        let (level, digit) = (&mut self.levels[depth as usize], tick >> (depth * DIGIT_BITS));
        level.occupied |= 1 << (digit as usize % BUCKETS);
        level.buckets[digit as usize % BUCKETS].push(entry);
    }

    /// The earliest bucket in use: its level, its digit and its first tick.
    fn first_bucket(&self) -> Option<(usize, usize, u64)> {
        let depth = self.levels.iter().position(|level| level.occupied != 0)?;
        let digit = self.levels[depth].occupied.trailing_zeros();
        let shift = depth as u32 * DIGIT_BITS;
        let higher_digits = self.tick >> shift >> DIGIT_BITS << DIGIT_BITS;
        Some((depth, digit as usize, (higher_digits | u64::from(digit)) << shift))
    }

    /// A time no later than the earliest deadline. After `expire(now)` it is later than `now`.
    pub(super) fn next(&self) -> Option<Nanos> {
        let near = self.near.peek().map(|&Reverse((deadline, _))| deadline);
        near.or_else(|| self.first_bucket().map(|(_, _, tick)| tick << TICK_BITS))
    }

    /// Moves the entries that are due into `due`, in no particular order.
    pub(super) fn expire(&mut self, now: Nanos, due: &mut Vec<Entry<K>>) {
        while let Some(&Reverse(entry)) = self.near.peek()
            && entry.0 <= now
        {
            self.near.pop();
            self.len -= 1;
            due.push(entry);
        }
        while let Some((depth, digit, tick)) = self.first_bucket()
            && tick <= now >> TICK_BITS
        {
            self.tick = tick;
            self.levels[depth].occupied &= !(1 << digit);
            let bucket = std::mem::take(&mut self.levels[depth].buckets[digit]);
            self.len -= bucket.len();
            for entry in bucket {
                if entry.0 <= now { due.push(entry) } else { self.insert(entry) }
            }
        }
        self.tick = self.tick.max(now >> TICK_BITS);
    }

    pub(super) fn retain(&mut self, mut keep: impl FnMut(&Entry<K>) -> bool) {
        self.near.retain(|Reverse(entry)| keep(entry));
        self.len = self.near.len();
        for level in &mut self.levels {
            let mut occupied = level.occupied;
            while occupied != 0 {
                let digit = occupied.trailing_zeros();
                occupied &= occupied - 1;
                let bucket = &mut level.buckets[digit as usize];
                bucket.retain(&mut keep);
                self.len += bucket.len();
                if bucket.is_empty() {
                    level.occupied &= !(1 << digit);
                    *bucket = Vec::new();
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    /// Spans from a nanosecond to centuries, evenly by magnitude.
    fn span() -> impl Strategy<Value = Nanos> {
        (any::<u64>(), 0..64_u32).prop_map(|(bits, shift)| bits >> shift)
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1849),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn entries_come_due_exactly_as_in_a_plain_list(
            steps in prop::collection::vec((prop::collection::vec(span(), 0..8), span()), 1..40),
        ) {
            let (mut wheel, mut list, mut now) = (Wheel::default(), Vec::new(), 0_u64);
            for (waits, pause) in steps {
                for wait in waits {
                    let entry = (now.saturating_add(wait), list.len());
                    wheel.insert(entry);
                    list.push(entry);
                }
                prop_assert!(wheel.next() <= list.iter().map(|entry| entry.0).min());
                now = now.saturating_add(pause >> 8);
                let mut due = Vec::new();
                wheel.expire(now, &mut due);
                let mut expected: Vec<_> = list.extract_if(.., |entry| entry.0 <= now).collect();
                due.sort_unstable();
                expected.sort_unstable();
                prop_assert_eq!(due, expected);
                prop_assert_eq!(wheel.len(), list.len());
                prop_assert_eq!(wheel.next().is_some_and(|next| next > now), !list.is_empty());
            }
        }
    }
}
