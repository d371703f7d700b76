//! Random programs on the rings and on a sorted map of vectors.

use lenore_sessions::rings::{Answer, End, RingError, Rings, Step};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::collections::BTreeMap;

const PATHS: [&str; 8] = ["", "/", "a", "a-b", "a/", "a/b", "a/b/c", "ab"];
const VALUES: [&str; 4] =
    ["", "x", "y", "a value that is longer than the smallest allocation there is"];

type Text = &'static str;

#[derive(Clone, Debug)]
enum Op {
    Batch(Vec<Step<Text>>),
    Transfer(Text, End, Text, End),
    Replace(Text, usize, Text),
    Trim(Text, usize, usize),
    RemoveEqual(Text, Text, End, usize),
}

#[derive(Default)]
struct Model(BTreeMap<Text, Vec<Vec<u8>>>);

fn is_within(path: &str, top: &str) -> bool {
    top.is_empty() || path == top || path.starts_with(&format!("{top}/"))
}

impl Model {
    fn ring(&mut self, path: Text) -> &mut Vec<Vec<u8>> {
        self.0.entry(path).or_default()
    }

    fn insert(&mut self, path: Text, end: End, value: Vec<u8>) -> Result<Answer, RingError> {
        let ring = self.ring(path);
        ring.insert(if end == End::Front { 0 } else { ring.len() }, value);
        Ok(Answer::Count(ring.len()))
    }

    fn take(&mut self, path: Text, end: End) -> Option<Vec<u8>> {
        let ring = self.ring(path);
        let last = ring.len().checked_sub(1)?;
        Some(ring.remove(if end == End::Front { 0 } else { last }))
    }

    fn step(
        &mut self,
        step: Step<Text>,
        carried: &mut Option<Vec<u8>>,
    ) -> Result<Answer, RingError> {
        self.0.retain(|_, ring| !ring.is_empty());
        let held = carried.clone().ok_or(RingError::NothingCarried);
        let mut carry = |value: Option<Vec<u8>>| {
            *carried = value.clone();
            value.map(Answer::Value).ok_or(RingError::NoRing)
        };
        match step {
            Step::Push(path, value) => self.insert(path, End::Back, value.into()),
            Step::Unshift(path, value) => self.insert(path, End::Front, value.into()),
            Step::PushCarried(path) => self.insert(path, End::Back, held?),
            Step::UnshiftCarried(path) => self.insert(path, End::Front, held?),
            Step::Pop(path) => carry(self.take(path, End::Back)),
            Step::Shift(path) => carry(self.take(path, End::Front)),
            Step::Get(path) => carry(self.ring(path).first().cloned()),
            Step::Rotate(path, count) => {
                let ring = self.0.get_mut(path).ok_or(RingError::NoRing)?;
                let places = (count.unsigned_abs() % ring.len() as u64) as usize;
                if count < 0 {
                    ring.rotate_right(places)
                } else {
                    ring.rotate_left(places)
                }
                Ok(Answer::Count(ring.len()))
            }
            Step::Size(path) => Ok(Answer::Count(self.ring(path).len())),
            Step::Clear(path) => Ok(Answer::Count(std::mem::take(self.ring(path)).len())),
            Step::RemoveSubtree(top) => {
                Ok(Answer::Count(self.0.extract_if(.., |path, _| is_within(path, top)).count()))
            }
        }
    }
}

/// An insert that the rings refuse must change nothing, so the model skips it.
fn is_refusal<T>(result: &Result<T, RingError>) -> bool {
    matches!(result, Err(RingError::Full { .. } | RingError::OverQuota { .. }))
}

fn apply(rings: &mut Rings, model: &mut Model, op: Op) {
    match op {
        Op::Batch(steps) => {
            let mut carried = None;
            for (answer, step) in
                rings.batch(steps.clone()).zip(steps).filter(|(answer, _)| !is_refusal(answer))
            {
                assert_eq!(answer, model.step(step, &mut carried));
            }
        }
        Op::Transfer(from, from_end, to, to_end) => {
            let moved = rings.transfer((from.as_bytes(), from_end), (to.as_bytes(), to_end));
            if !is_refusal(&moved) {
                let value = model
                    .take(from, from_end)
                    .inspect(|value| _ = model.insert(to, to_end, value.clone()));
                assert_eq!(moved.ok(), value);
            }
        }
        Op::Replace(path, at, value) => {
            let result = rings.replace(path, at, value.as_bytes());
            if !is_refusal(&result) {
                assert_eq!(
                    result.ok(),
                    model.ring(path).get_mut(at).map(|item| *item = value.into())
                );
            }
        }
        Op::Trim(path, start, end) => {
            rings.trim(path, start..end);
            let ring = model.ring(path);
            *ring = ring.iter().take(end).skip(start).cloned().collect();
        }
        Op::RemoveEqual(path, value, from, count) => {
            let ring = model.ring(path);
            let mut places: Vec<_> =
                (0..ring.len()).filter(|&at| ring[at] == value.as_bytes()).collect();
            let places = match from {
                End::Front => places.into_iter().take(count).collect(),
                End::Back => places.split_off(places.len().saturating_sub(count)),
            };
            places.iter().rev().for_each(|&at| _ = ring.remove(at));
            assert_eq!(rings.remove_equal(path, value.as_bytes(), from, count), places.len());
        }
    }
    model.0.retain(|_, ring| !ring.is_empty());
}

fn compare(rings: &Rings, model: &Model) {
    for top in PATHS {
        let mut listed: Vec<(&[u8], usize)> = Vec::new();
        while let page @ [_, ..] = &rings
            .list(top.as_bytes(), listed.last().map(|last| last.0))
            .take(2)
            .collect::<Vec<_>>()[..]
        {
            listed.extend(page);
        }
        let expected = model.0.iter().filter(|(path, _)| is_within(path, top));
        assert_eq!(
            listed,
            expected.map(|(path, ring)| (path.as_bytes(), ring.len())).collect::<Vec<_>>()
        );
    }
    for (path, expected) in &model.0 {
        assert!(rings.ring(path).unwrap().items().iter().map(|item| &**item).eq(expected));
    }
}

fn op() -> impl Strategy<Value = Op> {
    let (path, value) = (|| prop::sample::select(&PATHS[..]), || prop::sample::select(&VALUES[..]));
    let end = || prop::sample::select(&[End::Front, End::Back][..]);
    let count = prop_oneof![-5..5_i64, any::<i64>(), Just(i64::MIN)];
    let step = (0..22, path(), value(), count).prop_map(|(kind, path, value, count)| match kind {
        0 => Step::PushCarried(path),
        1 => Step::UnshiftCarried(path),
        2 => Step::Pop(path),
        3 => Step::Shift(path),
        4 => Step::Get(path),
        5 | 6 => Step::Rotate(path, count),
        7 => Step::Size(path),
        8 if count % 2 == 0 => Step::Clear(path),
        8 => Step::RemoveSubtree(path),
        9..15 => Step::Push(path, value),
        _ => Step::Unshift(path, value),
    });
    prop_oneof![
        4 => prop::collection::vec(step, 1..12).prop_map(Op::Batch),
        1 => (path(), end(), path(), end()).prop_map(|(a, b, c, d)| Op::Transfer(a, b, c, d)),
        1 => (path(), 0..4_usize, value()).prop_map(|(a, b, c)| Op::Replace(a, b, c)),
        1 => (path(), 0..3_usize, 0..9_usize).prop_map(|(a, b, c)| Op::Trim(a, b, c)),
        1 => (path(), value(), end(), 0..4_usize).prop_map(|(a, b, c, d)| Op::RemoveEqual(a, b, c, d)),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1845), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn rings_behave_like_the_model(ops in prop::collection::vec(op(), 1..40), limit in 500..6000_usize, quota in 300..3000_usize) {
        let (mut rings, mut model) = (Rings::with_limit(limit), Model::default());
        rings.set_quota("a", Some(quota));
        for op in ops {
            apply(&mut rings, &mut model, op);
            compare(&rings, &model);
            prop_assert!(rings.used() <= limit, "{} of {limit}", rings.used());
        }
        rings.remove_subtree("");
        prop_assert_eq!((rings.used(), rings.count()), (0, 0));
        prop_assert!(rings.push("a/b", "x").is_ok());
    }
}
