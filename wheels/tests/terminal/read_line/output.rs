use super::{expect, repl};
use crate::support::Pty;
use lenore_wheels::PutMode;
use std::time::Duration;

/// Ctrl-O puts a line.
fn putting(mode: PutMode) -> Pty {
    repl(move |console| {
        console.set_options(|options| options.put_mode = mode);
        console.add_function("news", |me, _, _| me.0.put("news"));
        Ok(console.bind(r"\C-o", "news")?)
    })
}

#[test]
fn output_goes_above_a_wrapped_line_at_once() {
    let (mut pty, long) = (putting(PutMode::AtOnce), "x".repeat(78));
    pty.send(format!("{long}yz\x02"));
    expect(&mut pty, &[&format!("> {long}"), "yz"], (1, 1));
    pty.send("\x0f");
    expect(&mut pty, &["news", &format!("> {long}"), "yz"], (2, 1));
}

#[test]
fn output_can_wait_for_the_end_of_the_line() {
    let mut pty = putting(PutMode::AfterLine);
    pty.send("\x0fa\x0fb");
    expect(&mut pty, &["news", "> ab"], (1, 4));
    pty.send("\r");
    expect(&mut pty, &["news", "> ab", "news", "got \"ab\"", ">"], (4, 2));
}

#[test]
fn output_waits_while_the_user_types() {
    let mut pty = putting(PutMode::Idle(Duration::from_secs(3600)));
    pty.send("a\x0fb");
    expect(&mut pty, &["> ab"], (0, 4));
}

#[test]
fn output_comes_once_typing_is_idle() {
    let mut pty = putting(PutMode::Idle(Duration::from_millis(50)));
    pty.send("a\x0fb");
    expect(&mut pty, &["news", "> ab"], (1, 4));
}

#[test]
fn only_put_raw_sends_control_sequences() {
    let mut pty = repl(|console| {
        console.put("\x1b[31ma\r\u{9b}\nb");
        console.put_raw("\x1b[31mc\x1b[m");
        Ok(())
    });
    expect(&mut pty, &[r"^[[31ma^M\x9b", "b", "c", ">"], (3, 2));
    assert_eq!(pty.screen().cell(2, 0).unwrap().fgcolor(), vt100::Color::Idx(1));
}
