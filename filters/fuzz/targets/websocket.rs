#![no_main]

use lenore_filters::{Decoder, WebSocket};
use lenore_filters_fuzz::Case;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some(case) = Case::new(data) else { return };
    let filter = if case.choice % 2 == 0 { WebSocket::server() } else { WebSocket::client() };
    let limit = if case.limit == 0 { usize::MAX } else { case.limit };
    case.check_cuts(
        || Decoder::new(filter.clone().limit(limit)),
        |message| {
            assert!(message.as_bytes().len() <= limit);
            format!("{message:?}")
        },
    );
});
