//! The session for one client: its turn of commands, its transaction and its blocking pop.

use crate::call::{Call, Done, Fault, Peer, Pending};
use crate::commands::{self, Kind, Spec};
use lenore::prelude::*;
use lenore::resp::{Answer, Command, CommandBuf, Resp};
use lenore::rings::{RingClient, WaitId};
use std::{cell::Cell, collections::VecDeque, rc::Rc};

/// The largest command before `AUTH`, and after it.
const STRANGER_LIMIT: usize = 16 << 10;
const LIMIT: usize = 16 << 20;
/// The most that may wait in a transaction or behind a blocking pop, and the most in all of those.
const MAX_WAITING_EACH: usize = 32 << 20;
const MAX_WAITING: usize = 128 << 20;

/// What all connections share.
pub(crate) struct Settings {
    pub(crate) rings: RingClient,
    pub(crate) password: Option<String>,
    /// The bytes in all backlogs.
    pub(crate) waiting: Cell<usize>,
}

/// Commands that wait to be run.
struct Backlog {
    commands: VecDeque<CommandBuf>,
    bytes: usize,
    settings: Rc<Settings>,
}

impl Backlog {
    fn new(settings: &Rc<Settings>) -> Self {
        Self { commands: VecDeque::new(), bytes: 0, settings: settings.clone() }
    }

    fn push(&mut self, command: &Command) -> Done {
        let command = command.to_buf();
        let (own, all) =
            (self.bytes + command.size(), self.settings.waiting.get() + command.size());
        if own > MAX_WAITING_EACH || all > MAX_WAITING {
            return Err("OOM too many bytes of commands are waiting".into());
        }
        self.bytes = own;
        self.settings.waiting.set(all);
        self.commands.push_back(command);
        Ok(())
    }

    fn pop(&mut self) -> Option<CommandBuf> {
        let Some(command) = self.commands.pop_front() else {
            self.commands.shrink_to_fit();
            return None;
        };
        self.bytes -= command.size();
        self.settings.waiting.update(|all| all - command.size());
        Some(command)
    }
}

impl Drop for Backlog {
    fn drop(&mut self) {
        self.settings.waiting.update(|all| all - self.bytes);
    }
}

enum Transaction {
    Open(Backlog),
    /// A command could not be queued, so `EXEC` will refuse.
    Spoilt,
}

pub(crate) struct Connection {
    io: ReadWrite<Self>,
    settings: Rc<Settings>,
    peer: Peer,
    transaction: Option<Transaction>,
    /// The backlog only pays for the keys that are waited for.
    blocked: Option<(WaitId, Backlog)>,
    /// Reading goes on behind a blocking pop, so that the end of input is seen at once.
    behind: Backlog,
}

impl Session for Connection {}

impl Connection {
    pub(crate) fn start(
        _: &mut Cx<Self>,
        io: ReadWrite<Self>,
        settings: &Rc<Settings>,
    ) -> Result<Self> {
        let peer = Peer::new(settings.password.is_none());
        let mut filter = Resp::default();
        filter.set_limit(if peer.is_known { LIMIT } else { STRANGER_LIMIT });
        io.input(filter, Self::command);
        // Clients write a whole pipeline before they read, so only the hard cap can bound answers.
        io.set_self_paced(false);
        io.on_end(Self::hang_up);
        io.on_error(|me, cx, error| {
            if !error.is_routine() {
                cx.warn(format_args!("closing a connection: {error}"));
            }
            me.hang_up(cx)
        });
        let (settings, behind) = (settings.clone(), Backlog::new(settings));
        Ok(Self { io, settings, peer, transaction: None, blocked: None, behind })
    }

    fn hang_up(&mut self, cx: &mut Cx<Self>) -> Result {
        self.io.close();
        if let Some((wait, _)) = self.blocked.take() {
            self.settings.rings.with(cx, |rings| rings.cancel(wait))?;
        }
        Ok(())
    }

    fn command(&mut self, cx: &mut Cx<Self>, command: Command) -> Result {
        if self.blocked.is_none() {
            return self.take_turn(cx, command);
        }
        self.behind.push(&command).or_else(|fault| {
            self.io.put(fault.answer());
            self.hang_up(cx)
        })
    }

    fn take_turn(&mut self, cx: &mut Cx<Self>, command: Command) -> Result {
        let spec = match self.admit(&command) {
            Ok(spec) => spec,
            Err(_) if commands::is_http(command) => return self.hang_up(cx),
            Err(fault) => {
                self.refuse(fault);
                return Ok(());
            }
        };
        if let (Kind::Run(_) | Kind::Greet(_), None) = (spec.kind, &self.transaction) {
            return self.run(cx, spec, command);
        }
        self.transact(cx, spec, command)
    }

    /// Runs the commands about transactions, and queues those within one.
    fn transact(&mut self, cx: &mut Cx<Self>, spec: &Spec, command: Command) -> Result {
        let refusal = |text| Answer::Error(std::borrow::Cow::Borrowed(text));
        match (spec.kind, self.transaction.take()) {
            (Kind::Quit, _) => {
                self.io.put(Answer::OK);
                self.io.close();
            }
            (Kind::Run(_) | Kind::Greet(_), mut transaction) => {
                let queued = if let Some(Transaction::Open(queue)) = &mut transaction {
                    queue.push(&command)
                } else {
                    Ok(())
                };
                self.transaction = transaction;
                match queued {
                    Ok(()) => self.io.put(Answer::Status("QUEUED".into())),
                    Err(fault) => self.refuse(fault),
                }
            }
            (Kind::Multi, None) => {
                self.transaction = Some(Transaction::Open(Backlog::new(&self.settings)));
                self.io.put(Answer::OK);
            }
            (Kind::Multi, open) => {
                self.transaction = open;
                self.io.put(refusal("ERR MULTI calls can not be nested"));
            }
            (Kind::Exec, Some(Transaction::Open(queue))) => self.run_all(cx, &queue)?,
            (Kind::Exec, Some(Transaction::Spoilt)) => {
                self.io.put(refusal("EXECABORT Transaction discarded because of previous errors."));
            }
            (Kind::Exec, None) => self.io.put(refusal("ERR EXEC without MULTI")),
            (Kind::Discard, Some(_)) => self.io.put(Answer::OK),
            (Kind::Discard, None) => self.io.put(refusal("ERR DISCARD without MULTI")),
        }
        Ok(())
    }

    /// Finds the command, and checks what is checked before it is queued.
    fn admit(&mut self, command: &Command) -> Result<&'static Spec, Fault> {
        let spec = commands::find(command)?;
        let is_allowed = self.peer.is_known || matches!(spec.kind, Kind::Greet(_) | Kind::Quit);
        let refusal = match spec.check_arity(command.len() - 1) {
            Ok(()) if is_allowed => return Ok(spec),
            Ok(()) => "NOAUTH Authentication required.".into(),
            Err(fault) => fault,
        };
        if let Kind::Exec = spec.kind {
            self.transaction = None;
            let why = refusal.0.trim_start_matches("ERR ");
            return Err(format!("EXECABORT Transaction discarded because of: {why}").into());
        }
        Err(refusal)
    }

    fn refuse(&mut self, fault: Fault) {
        self.transaction.iter_mut().for_each(|transaction| *transaction = Transaction::Spoilt);
        self.io.put(fault.answer());
    }

    fn run(&mut self, cx: &mut Cx<Self>, spec: &Spec, command: Command) -> Result {
        let Self { io, settings, peer, .. } = self;
        let pending = settings.rings.with(cx, |rings| {
            Call {
                rings,
                io,
                peer,
                password: settings.password.as_deref(),
                args: command.clone(),
                pending: None,
                may_wait: true,
            }
            .run(spec)
        })?;
        if let Kind::Greet(_) = spec.kind
            && peer.is_known
        {
            io.filter::<Resp>()?.with(|filter| filter.set_limit(LIMIT));
        }
        pending.map_or(Ok(()), |pending| self.block(cx, *pending, &command))
    }

    fn block(&mut self, cx: &mut Cx<Self>, pending: Pending, command: &Command) -> Result {
        let mut keys = Backlog::new(&self.settings);
        if let Err(fault) = keys.push(command) {
            self.io.put(fault.answer());
            return Ok(());
        }
        let wait = self.settings.rings.wait(cx, pending.want, move |me, cx, taken| {
            match taken {
                Ok(Some(taken)) => (pending.answer)(&me.io, taken),
                Ok(None) => me.io.put(Answer::NullArray),
                Err(error) => me.io.put(Fault::from(error).answer()),
            }
            me.unblock(cx)
        })?;
        self.blocked = Some((wait, keys));
        Ok(())
    }

    fn unblock(&mut self, cx: &mut Cx<Self>) -> Result {
        self.blocked = None;
        while self.blocked.is_none()
            && self.io.is_open()
            && let Some(command) = self.behind.pop()
        {
            self.take_turn(cx, command.words())?;
        }
        Ok(())
    }

    /// Runs a transaction in one visit, so that no waiter is served in the middle of it.
    fn run_all(&mut self, cx: &mut Cx<Self>, queue: &Backlog) -> Result {
        let Self { io, settings, peer, .. } = self;
        io.put(Answer::Array(queue.commands.len()));
        Ok(settings.rings.with(cx, |rings| {
            for args in queue.commands.iter().map(CommandBuf::words) {
                let spec = commands::find(&args).expect("it was found when it was queued");
                Call {
                    rings,
                    io,
                    peer,
                    password: settings.password.as_deref(),
                    args,
                    pending: None,
                    may_wait: false,
                }
                .run(spec);
            }
        })?)
    }
}
