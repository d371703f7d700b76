use super::*;
use lenore_kernel::Signal;

#[test]
fn keys_the_mouse_and_pastes_arrive_in_order() {
    let mut pty = start(probe(nothing));
    pty.send("é\r\x13\x1b[1;5A\x1bx\x1b[<0;3;7M\x1b[200~a\r\x1b[Ab\x1b[201~z");
    pty.wait_for("<z>");
    let expected = [
        "probe 80x24",
        "<é>",
        "<Enter>",
        "<Ctrl-s>",
        "<Ctrl-Up>",
        "<Alt-x>",
        "Press(Left) at 2,6",
        r#"Paste("a\n\u{1b}[Ab")"#,
        "<z>",
    ];
    assert_eq!(pty.text().lines().map(str::trim_end).collect::<Vec<_>>(), expected);
}

#[test]
fn a_lone_escape_arrives_without_another_key() {
    let mut pty = start(probe(nothing));
    pty.send("\x1b");
    pty.wait_for("<Esc>");
}

#[test]
fn a_burst_of_keys_is_delivered_whole() {
    let mut pty = start(probe(|probe, _| {
        probe.lines = vec![format!("{} keys", probe.lines.len())];
        Ok(())
    }));
    pty.send("\x1b[A".repeat(1000) + "!");
    pty.wait_for("1000 keys");
}

#[test]
fn a_resize_reaches_both_the_screen_and_the_sessions_own_watch() {
    let mut pty = start(|| {
        lenore_kernel::run(|cx| {
            cx.on_signal(Signal::Winch, |probe: &mut Probe, _| probe.note("own watch"));
            Probe::new(cx, |probe, cx| {
                cx.unwatch_signal(Signal::Winch);
                probe.note("unwatched");
                Ok(())
            })
        })
    });
    pty.resize(60, 10);
    pty.wait_for("probe 60x10");
    pty.wait_for("Resize(TerminalSize { columns: 60, rows: 10 })");
    pty.wait_for("own watch");
    pty.send("!");
    pty.wait_for("unwatched");
    pty.resize(90, 30);
    pty.wait_for("probe 90x30");
}

#[test]
fn ctrl_c_can_be_a_key() {
    let mut pty = start(probe(|probe, _| {
        probe.screen.as_ref().unwrap().set_ctrl_c_as_key(true);
        probe.note("captured");
        Ok(())
    }));
    pty.send("!");
    pty.wait_for("captured");
    pty.send("\x03");
    pty.wait_for("<Ctrl-c>");
}

#[test]
fn the_mouse_can_be_turned_off_again() {
    let mut pty = start(probe(|probe, _| {
        probe.screen.as_ref().unwrap().set_mouse(false);
        Ok(())
    }));
    pty.send("!");
    pty.wait_until("no mouse", |pty| {
        pty.screen().mouse_protocol_mode() == vt100::MouseProtocolMode::None
    });
}
