#![no_main]

use lenore_filters::http::{ClientRequest, ClientResponse};
use lenore_filters::{Decoder, Filter, HttpClient, Put};
use lenore_filters_fuzz::{Case, spell};

fn show(it: ClientResponse) -> String {
    format!("{:?}", (it.status(), it.reason(), it.version(), it.headers(), it.body()))
}

/// A client that has sent three requests.
fn asking<F: Filter>(mut client: F, choice: u8) -> Decoder<F> {
    for shift in [0, 2, 4] {
        let (method, target) = [("GET", "/"), ("HEAD", "/"), ("POST", "/"), ("CONNECT", "a:1")]
            [usize::from(choice >> shift) % 4];
        // A request behind a CONNECT may be refused.
        let _ = client.put(ClientRequest::new(method, "a", target).item(), &mut Vec::new());
    }
    Decoder::new(client)
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some(case) = Case::new(data) else { return };
    let head = 32 << (case.choice >> 6);
    let whole = HttpClient::default().head_limit(head).body_limit(case.limit);
    case.check_cuts(|| asking(whole.clone(), case.choice), show);
    let streaming = HttpClient::streaming().head_limit(head);
    case.check_parts(|| asking(streaming.clone(), case.choice), |part| spell(part, show));
});
