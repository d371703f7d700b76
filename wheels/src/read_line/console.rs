//! What a `ReadLine` shares with the kernel: it takes input to the editor, and lines to the session.

use super::display::{self, Display};
use super::editor::{Editor, Effect, Stroke};
use super::{Completion, HistoryFile, LineBuffer, PutMode, Typed};
use crate::ReadWrite;
use crate::terminal::{Notice, Terminal, TerminalError, TerminalEvent, Tty};
use lenore_filters::Lines;
use lenore_kernel::source::Io;
use lenore_kernel::{Agent, Cx, Result, Session, TimerId};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::io;
use std::rc::{Rc, Weak};
use std::time::Duration;

pub(super) type OnInput<S> = Box<dyn Fn(&mut S, &mut Cx<S>, Typed) -> Result>;
type OnComplete<S> = Rc<dyn Fn(&mut S, &mut Cx<S>, Completion) -> Vec<String>>;
type Function<S> = Rc<dyn Fn(&mut S, &mut Cx<S>, &mut LineBuffer) -> Result>;

/// No `RefCell` here is borrowed while a handler runs.
pub(super) struct Console<S> {
    this: Weak<Self>,
    agent: Agent<S>,
    pub(super) application: String,
    pub(super) editor: RefCell<Editor>,
    /// Input comes from the display's terminal, or else from `stdin`.
    pub(super) display: RefCell<Option<Display>>,
    stdin: OnceCell<ReadWrite<S>>,
    /// Output goes here, or else to the display.
    pub(super) stdout: OnceCell<ReadWrite<S>>,
    pub(super) history_file: RefCell<Option<HistoryFile>>,
    on_input: OnInput<S>,
    pub(super) on_complete: RefCell<Option<OnComplete<S>>>,
    pub(super) functions: RefCell<HashMap<String, Function<S>>>,
    is_asking: Cell<bool>,
    flow: Cell<Flow>,
    idle_timer: Cell<Option<TimerId>>,
    sequence_timer: Cell<Option<TimerId>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Open,
    /// No more input will come, and the session has yet to hear of that.
    Ending,
    Ended,
}

impl<S: Session> Console<S> {
    pub(super) fn new(cx: &mut Cx<S>, application: &str, on_input: OnInput<S>) -> Rc<Self> {
        Rc::new_cyclic(|this| Self {
            this: this.clone(),
            agent: cx.agent(),
            application: application.into(),
            editor: RefCell::default(),
            display: RefCell::default(),
            stdin: OnceCell::new(),
            stdout: OnceCell::new(),
            history_file: RefCell::default(),
            on_input,
            on_complete: RefCell::default(),
            functions: RefCell::default(),
            is_asking: Cell::new(false),
            flow: Cell::new(Flow::Open),
            idle_timer: Cell::new(None),
            sequence_timer: Cell::new(None),
        })
    }

    #[track_caller]
    pub(super) fn open_terminal(&self, cx: &mut Cx<S>, tty: Tty) -> Result<(), TerminalError> {
        let this = self.this.clone();
        let terminal = Terminal::open(cx, tty, display::modes(false), move |_, io, notice| {
            this.upgrade().inspect(|this| this.notice(io, notice));
        })?;
        self.display.replace(Some(Display::new(terminal)));
        self.adjust_input();
        Ok(())
    }

    #[track_caller]
    pub(super) fn open_stdin(&self, cx: &mut Cx<S>) -> io::Result<()> {
        let (stdin, this) = (ReadWrite::stdin(cx)?, self.this.clone());
        stdin.input(Lines::default(), move |me, cx, line| {
            this.upgrade().map_or(Ok(()), |this| this.deliver(me, cx, Typed::Line(line.into())))
        });
        stdin.on_end(self.handler(Self::end));
        stdin.on_close(self.handler(Self::end));
        self.stdout.get().inspect(|&stdout| stdin.paced_by(stdout));
        self.stdin.get_or_init(|| stdin);
        self.adjust_input();
        Ok(())
    }

    #[track_caller]
    pub(super) fn open_stdout(&self, cx: &mut Cx<S>) -> io::Result<()> {
        let stdout = ReadWrite::stdout(cx)?;
        // Nobody reads the answers any more, as after `| head`.
        stdout.on_close(self.handler(Self::end));
        self.stdout.get_or_init(|| stdout);
        Ok(())
    }

    /// A handler that does not keep the wheel alive.
    fn handler(
        &self,
        method: fn(&Self, &mut S, &mut Cx<S>) -> Result,
    ) -> impl Fn(&mut S, &mut Cx<S>) -> Result + use<S> {
        let this = self.this.clone();
        move |me, cx| this.upgrade().map_or(Ok(()), |this| method(&this, me, cx))
    }

    pub(super) fn ask(&self, prompt: &str, is_hidden: bool) {
        if self.flow.get() != Flow::Ended {
            self.editor.borrow_mut().begin(prompt, is_hidden);
            self.is_asking.set(true);
            self.adjust_input();
            if self.flow.get() == Flow::Ending || self.editor.borrow().has_strokes() {
                self.agent.then(self.handler(Self::serve));
            }
        }
    }

    fn notice(&self, io: &mut Io, notice: Notice) {
        let stroke = match notice {
            Notice::Event(TerminalEvent::Key(key)) => Stroke::Key(key),
            Notice::Event(TerminalEvent::Paste(text)) => Stroke::Paste(text),
            Notice::Event(TerminalEvent::Resize(size)) => return self.show(|it| it.resize(size)),
            Notice::Event(_) => return,
            Notice::Retaken => return self.show(|it| it.renderer.forget()),
            Notice::Draw => {
                return self
                    .with_display(|it, editor| it.draw(self.is_asking.get().then_some(editor)));
            }
            Notice::Lost => return io.deliver("ReadLine", self.handler(Self::end)),
        };
        self.editor.borrow_mut().push(stroke);
        io.deliver("ReadLine", self.handler(Self::typed));
    }

    fn typed(&self, me: &mut S, cx: &mut Cx<S>) -> Result {
        if let PutMode::Idle(time) = self.editor.borrow().options.put_mode {
            self.with_display(|display, _| display.is_typing = true);
            self.set_timer(cx, &self.idle_timer, time, |this, _, _| {
                this.show(|display| display.is_typing = false);
                Ok(())
            });
        }
        self.serve(me, cx)
    }

    /// Lets the editor work until it has a line, or no more keys.
    fn serve(&self, me: &mut S, cx: &mut Cx<S>) -> Result {
        let mut next = None;
        while self.is_asking.get() {
            let Some(effect) = next.take().or_else(|| self.editor.borrow_mut().advance()) else {
                break;
            };
            match effect {
                Effect::Done(input) => return self.end_line(me, cx, input),
                Effect::Bell if !self.editor.borrow().options.bell => {}
                Effect::Bell => self.show(|it| it.renderer.output.push('\x07')),
                Effect::ClearScreen => self.show(|it| it.renderer.clear_screen()),
                Effect::Redraw => self.show(|it| it.renderer.erase()),
                Effect::List(words) => self.show(|it| it.renderer.list(&words)),
                Effect::Complete { only_lists } => next = self.complete(me, cx, only_lists),
                Effect::Call(name) => {
                    let function = self.functions.borrow()[&name].clone();
                    self.edit(|line| function(me, cx, line))?;
                }
            }
        }
        if self.is_asking.get() && self.flow.get() == Flow::Ending {
            self.flow.set(Flow::Ended);
            return self.end_line(me, cx, Typed::End);
        }
        if self.editor.borrow().is_undecided() {
            let time = self.editor.borrow().options.sequence_timeout;
            self.set_timer(cx, &self.sequence_timer, time, |this, me, cx| {
                this.editor.borrow_mut().push(Stroke::Pause);
                this.serve(me, cx)
            });
        }
        self.show(|_| ());
        Ok(())
    }

    fn set_timer(
        &self,
        cx: &mut Cx<S>,
        timer: &Cell<Option<TimerId>>,
        time: Duration,
        method: fn(&Self, &mut S, &mut Cx<S>) -> Result,
    ) {
        if timer.get().is_none_or(|pending| cx.adjust(pending, time).is_err()) {
            let new = cx.after(time, self.handler(method));
            timer.set(cx.housekeeping(new).ok().map(|()| new));
        }
    }

    fn complete(&self, me: &mut S, cx: &mut Cx<S>, only_lists: bool) -> Option<Effect> {
        let Some(handler) = self.on_complete.borrow().clone() else { return Some(Effect::Bell) };
        let editor = self.editor.borrow();
        let (line, breaks) = (editor.line.buffer.clone(), editor.options.word_breaks.clone());
        drop(editor);
        let words = handler(me, cx, Completion::at_cursor(&line, &breaks));
        self.editor.borrow_mut().complete(words, only_lists)
    }

    /// `change` gets a copy, so it is free to use the wheel. It never sees a hidden line.
    pub(super) fn edit<T>(&self, change: impl FnOnce(&mut LineBuffer) -> T) -> T {
        let is_hidden = || self.editor.borrow().line.is_hidden;
        let shown = (!is_hidden()).then(|| self.editor.borrow().line.buffer.clone());
        let (was_shown, mut line) = (shown.is_some(), shown.unwrap_or_default());
        line.begin_step();
        let result = change(&mut line);
        if was_shown && !is_hidden() {
            self.editor.borrow_mut().adopt(line);
            self.show(|_| ());
        }
        result
    }

    fn end_line(&self, me: &mut S, cx: &mut Cx<S>, input: Typed) -> Result {
        self.with_display(|display, editor| display.end_line(editor, &input));
        let mut editor = self.editor.borrow_mut();
        if let Typed::Line(line) = &input
            && editor.options.auto_history
            && !editor.line.is_hidden
            && editor.history.add(line)
            && let Some(Err(error)) =
                self.history_file.borrow().as_ref().map(|it| it.append([line]))
        {
            cx.warn(format_args!("cannot save the history in {error}"));
        }
        editor.end();
        drop(editor);
        self.deliver(me, cx, input)
    }

    fn deliver(&self, me: &mut S, cx: &mut Cx<S>, input: Typed) -> Result {
        self.is_asking.set(false);
        let result = (self.on_input)(me, cx, input);
        if !self.is_asking.get() {
            self.adjust_input();
        }
        result
    }

    fn end(&self, me: &mut S, cx: &mut Cx<S>) -> Result {
        if self.flow.get() == Flow::Open {
            self.flow.set(Flow::Ending);
            self.stdin.get().inspect(|stdin| stdin.close());
        }
        self.serve(me, cx)
    }

    /// Reads, and holds the session, only while a line is wanted.
    fn adjust_input(&self) {
        let is_asking = self.is_asking.get();
        self.with_display(|display, _| display.set_asking(is_asking));
        if let Some(stdin) = self.stdin.get() {
            stdin.stream.set_paused(!is_asking);
            stdin.stream.port.set_holding(is_asking);
        }
    }
}

impl<S> Console<S> {
    pub(super) fn with_display(&self, action: impl FnOnce(&mut Display, &Editor)) {
        if let Some(display) = &mut *self.display.borrow_mut() {
            action(display, &self.editor.borrow());
        }
    }

    /// Changes the display, and has the terminal brought up to date.
    pub(super) fn show(&self, change: impl FnOnce(&mut Display)) {
        self.with_display(|display, editor| {
            change(display);
            display.update(editor);
        });
    }

    pub(super) fn put(&self, lines: &str) {
        match self.stdout.get() {
            Some(stdout) => stdout.put_raw(lines),
            None => self.with_display(|display, editor| display.put(lines, editor)),
        }
    }

    pub(super) fn close(&self) {
        self.is_asking.set(false);
        self.flow.set(Flow::Ended);
        self.with_display(Display::close);
        self.editor.borrow_mut().end();
        self.stdin.get().into_iter().chain(self.stdout.get()).for_each(ReadWrite::close);
    }
}
