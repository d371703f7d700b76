#![no_main]

use lenore_filters::{Decoder, Lines};
use lenore_filters_fuzz::Case;
use std::sync::LazyLock;

static FILTERS: LazyLock<Vec<Lines>> = LazyLock::new(|| {
    let patterns = [r"\r?\n", " +", "a*b", "ab(ab)?|b", "a.*?b", r"(?-u:\b)a|c$", r"(?-u)\xA9"];
    let plain = [
        Lines::text(),
        Lines::text().ending("aab"),
        Lines::text().any_newline(),
        Lines::text().auto_detect(),
    ];
    plain.into_iter().chain(patterns.map(|it| Lines::text().input_regex(it).unwrap())).collect()
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some(case) = Case::new(data) else { return };
    let lines = FILTERS[usize::from(case.choice) % FILTERS.len()].clone().limit(case.limit);
    case.check_cuts(|| Decoder::new(lines.clone()), str::to_owned);
    case.check_cuts(|| Decoder::new(lines.clone()).lossless(), str::to_owned);
});
