#![no_main]

use lenore_filters::http::Request;
use lenore_filters::{Decoder, HttpServer};
use lenore_filters_fuzz::{Case, spell};

fn show(it: Request) -> String {
    let line = (it.method(), it.target(), it.path(), it.query(), it.version());
    format!("{:?}", (line, it.header("host"), it.headers(), it.body()))
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some(case) = Case::new(data) else { return };
    let head = usize::from(case.choice) * 4;
    let whole = HttpServer::default().head_limit(head).body_limit(case.limit);
    case.check_cuts(|| Decoder::new(whole.clone()), show);
    let streaming = HttpServer::streaming().head_limit(head);
    case.check_parts(|| Decoder::new(streaming.clone()), |part| spell(part, show));
});
