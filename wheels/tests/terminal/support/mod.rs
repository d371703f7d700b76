//! A real pty with a terminal emulator behind it, and programs to run on it.
//!
//! A program is a closure. The test binary starts itself again, and there the same test runs the
//! closure in place of going on. So a test can start only one program.

#![allow(dead_code)]

use lenore_kernel::Ended;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::process::{self, Pid, Signal};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio, Termination};
use std::time::{Duration, Instant};
use std::{env, thread};

const ROLE: &str = "LENORE_TERMINAL_TEST";
const PATIENCE: Duration = Duration::from_secs(60);

/// The user's side of a terminal of 80 by 24.
pub(crate) struct Pty {
    master: File,
    /// The program's side.
    pub(crate) slave: File,
    emulator: vt100::Parser,
    /// All output so far.
    pub(crate) bytes: Vec<u8>,
    first_settings: String,
    child: Option<Child>,
}

impl Pty {
    /// A terminal with nothing on it.
    pub(crate) fn new() -> Self {
        let master =
            pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let name = pty::ptsname(&master, Vec::new()).unwrap();
        let slave = File::from(rustix::fs::open(name, flags, Mode::empty()).unwrap());
        let mut pty = Self {
            master: master.into(),
            first_settings: settings(&slave),
            slave,
            emulator: vt100::Parser::default(),
            bytes: Vec::new(),
            child: None,
        };
        pty.resize(80, 24);
        pty
    }

    /// Runs `program` with a new terminal as its controlling one and its standard streams.
    pub(crate) fn run(program: impl FnOnce() -> Ended) -> Self {
        Self::start("leader", program)
    }

    /// Like `run`, but as a job of an interactive `sh`, whose prompt is `$ `.
    pub(crate) fn run_in_shell(program: impl FnOnce() -> Ended) -> Self {
        let mut pty = Self::start("shell", program);
        pty.wait_for("$");
        pty.send("\"$PROGRAM\" --exact $TEST --nocapture >/dev/null\r");
        pty
    }

    fn start(role: &str, program: impl FnOnce() -> Ended) -> Self {
        if let Ok(role) = env::var(ROLE) {
            play(&role, program);
        }
        let mut pty = Self::new();
        let slave = || pty.slave.try_clone().unwrap();
        pty.child = Some(this_test(role).stdin(slave()).stderr(slave()).spawn().unwrap());
        pty
    }

    /// Types.
    pub(crate) fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.master.write_all(bytes.as_ref()).unwrap();
    }

    pub(crate) fn resize(&mut self, columns: u16, rows: u16) {
        self.emulator.screen_mut().set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        let size = Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        termios::tcsetwinsize(&self.master, size).unwrap();
    }

    /// Signals the foreground job.
    pub(crate) fn signal(&self, signal: Signal) {
        process::kill_process_group(termios::tcgetpgrp(&self.master).unwrap(), signal).unwrap();
    }

    pub(crate) fn master(&self) -> &File {
        &self.master
    }

    pub(crate) fn screen(&self) -> &vt100::Screen {
        self.emulator.screen()
    }

    pub(crate) fn text(&self) -> String {
        self.screen().contents()
    }

    pub(crate) fn is_raw(&self) -> bool {
        let modes = termios::tcgetattr(&self.slave).unwrap().local_modes;
        !modes.intersects(LocalModes::ICANON | LocalModes::ECHO)
    }

    /// Whether settings, flags and modes are all as they were at first.
    pub(crate) fn is_restored(&self) -> bool {
        let screen = self.screen();
        settings(&self.slave) == self.first_settings
            && !(screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste())
            && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
            && screen.mouse_protocol_encoding() == vt100::MouseProtocolEncoding::Default
    }

    /// Takes some output, if any comes soon, and says whether it did.
    pub(crate) fn read(&mut self) -> bool {
        let soon = Timespec { tv_sec: 0, tv_nsec: 10_000_000 };
        if poll(&mut [PollFd::new(&self.master, PollFlags::IN)], Some(&soon)) != Ok(1) {
            return false;
        }
        let mut buffer = [0; 4096];
        let len = self.master.read(&mut buffer).unwrap_or(0);
        self.emulator.process(&buffer[..len]);
        self.bytes.extend(&buffer[..len]);
        len > 0
    }

    /// Takes output until `condition` holds.
    #[track_caller]
    pub(crate) fn wait_until(&mut self, what: &str, mut condition: impl FnMut(&mut Self) -> bool) {
        let began = Instant::now();
        while !condition(self) {
            assert!(began.elapsed() < PATIENCE, "waited in vain for {what}:\n{}", self.text());
            self.read();
        }
    }

    /// Waits until `text` is on the screen.
    #[track_caller]
    pub(crate) fn wait_for(&mut self, text: &str) {
        self.wait_until(text, |pty| pty.text().contains(text));
    }

    #[track_caller]
    pub(crate) fn wait_until_restored(&mut self) {
        self.wait_until("a restored terminal", |pty| pty.is_restored());
    }

    /// Waits for the program's end and takes the rest of its output. Its status is 0 or 1 unless a
    /// signal or `process::exit` ends it.
    #[track_caller]
    pub(crate) fn wait_for_exit(&mut self) -> ExitStatus {
        self.wait_until("the exit", |pty| {
            pty.child.as_mut().unwrap().try_wait().unwrap().is_some()
        });
        while self.read() {}
        self.child.take().unwrap().wait().unwrap()
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        let Some(child) = &mut self.child else { return };
        // The terminal belongs to the child's session, so its foreground job is one of ours.
        let job = termios::tcgetpgrp(&self.master).unwrap_or(Pid::from_child(child));
        let _ = process::kill_process_group(job, Signal::KILL);
        let _ = child.kill();
        let _ = child.wait();
    }
}

/// Runs `program` in a process that has no terminal, and returns what it wrote to stderr.
pub(crate) fn run_detached(program: impl FnOnce() -> Ended) -> (ExitStatus, String) {
    if let Ok(role) = env::var(ROLE) {
        play(&role, program);
    }
    let output = this_test("detached").stdin(Stdio::null()).output().unwrap();
    (output.status, String::from_utf8_lossy(&output.stderr).into())
}

fn settings(slave: &File) -> String {
    format!("{:?} {:?}", termios::tcgetattr(slave), rustix::fs::fcntl_getfl(slave))
}

fn this_test(role: &str) -> Command {
    let (program, test) = (env::current_exe().unwrap(), thread::current());
    let mut command = Command::new(&program);
    command.args(["--exact", test.name().unwrap(), "--nocapture"]).stdout(Stdio::null());
    command.env("PROGRAM", program).env("TEST", test.name().unwrap()).env(ROLE, role);
    command.env("TERM", "xterm").env("INPUTRC", "/dev/null").env_remove("RUST_BACKTRACE");
    command
}

fn play(role: &str, program: impl FnOnce() -> Ended) -> ! {
    if role != "job" {
        process::setsid().unwrap();
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTSTP] {
            #[allow(unsafe_code)]
            // SAFETY: the default disposition runs no code.
            unsafe {
                libc::signal(signal, libc::SIG_DFL);
            }
        }
    }
    if role == "leader" || role == "shell" {
        process::ioctl_tiocsctty(io::stdin()).unwrap();
    }
    // Until now the test runner's own lines went nowhere.
    rustix::stdio::dup2_stdout(io::stdin()).unwrap();
    if role == "shell" {
        let mut shell = Command::new("sh");
        panic!("{}", shell.arg("-i").env(ROLE, "job").env("PS1", "$ ").env_remove("ENV").exec());
    }
    std::process::exit(i32::from(program().report() != ExitCode::SUCCESS))
}
