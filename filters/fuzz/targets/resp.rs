#![no_main]

use lenore_filters::{Decoder, Resp};
use lenore_filters_fuzz::Case;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some(case) = Case::new(data) else { return };
    let mut resp = Resp::default();
    if case.choice % 2 == 1 {
        resp.set_limit(case.limit);
    }
    let commands = case.check_cuts(
        || Decoder::new(resp.clone()),
        |words| words.map(<[u8]>::to_vec).collect::<Vec<_>>(),
    );
    assert!(commands.iter().all(|words| !words.is_empty()));
});
