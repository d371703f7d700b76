//! Headless Chromium, driven over its DevTools pipe.

use crate::common::{TIMEOUT, wait_until};
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, fs};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --remote-debugging-pipe";

/// A browser with one tab.
pub(crate) struct Browser {
    child: Child,
    pipe: BufReader<UnixStream>,
    profile: PathBuf,
    tab: Option<Value>,
    calls: u64,
}

impl Browser {
    pub(crate) fn open(url: &str) -> Self {
        static STARTED: AtomicU32 = AtomicU32::new(0);
        let number = STARTED.fetch_add(1, Ordering::Relaxed);
        let profile = env::temp_dir().join(format!("lenore-chromium-{}-{number}", process::id()));
        let (ours, theirs) = UnixStream::pair().unwrap();
        ours.set_read_timeout(Some(2 * TIMEOUT)).unwrap();
        // Chromium reads descriptor 3 and writes descriptor 4.
        let child = Command::new("sh")
            .args(["-c", r#"exec chromium "$@" 3<&0 4>&0 </dev/null"#, "sh"])
            .args(FLAGS.split(' '))
            .args(geteuid().is_root().then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.display()))
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .unwrap();
        let mut browser = Self { child, pipe: BufReader::new(ours), profile, tab: None, calls: 0 };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attach = json!({ "targetId": target["targetId"], "flatten": true });
        browser.tab = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        browser.call("Page.navigate", json!({ "url": url }));
        browser
    }

    #[track_caller]
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({ "id": self.calls, "method": method, "params": params });
        self.tab.iter().for_each(|tab| call["sessionId"] = tab.clone());
        self.pipe.get_ref().write_all(format!("{call}\0").as_bytes()).expect("chromium runs");
        loop {
            let mut message = Vec::new();
            self.pipe.read_until(0, &mut message).expect("chromium is on PATH, and answers");
            assert_eq!(message.pop(), Some(0), "chromium has ended, or is not on PATH");
            let mut message: Value = serde_json::from_slice(&message).unwrap();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }

    /// The value of a JavaScript expression, once it has settled if it is a promise.
    #[track_caller]
    pub(crate) fn eval(&mut self, script: &str) -> Value {
        let params = json!({ "expression": script, "returnByValue": true, "awaitPromise": true });
        let mut answer = self.call("Runtime.evaluate", params);
        assert!(answer["exceptionDetails"].is_null(), "{script}: {answer}");
        answer["result"]["value"].take()
    }

    /// Waits until the elements that `selector` finds have exactly these texts.
    #[track_caller]
    pub(crate) fn expect(&mut self, selector: &str, texts: &[&str]) {
        let script =
            format!("[...document.querySelectorAll({selector:?})].map(e => e.textContent)");
        wait_until(&format!("{selector} shows {texts:?}"), || self.eval(&script) == json!(texts));
    }

    /// Types into whatever has the focus, and presses Enter.
    #[track_caller]
    pub(crate) fn enter(&mut self, text: &str) {
        wait_until("a field has the focus", || self.eval("document.activeElement.type") == "text");
        self.call("Input.insertText", json!({ "text": text }));
        let enter = json!({ "type": "keyDown", "key": "Enter", "text": "\r" });
        self.call("Input.dispatchKeyEvent", enter);
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        kill_process_group(Pid::from_child(&self.child), Signal::KILL).ok();
        self.child.wait().ok();
        fs::remove_dir_all(&self.profile).ok();
    }
}
