//! The session that acts a class out. Each operation is one call to the kernel.

use crate::script::{Body, Class, Event, Op};
use lenore::{CallError, prelude::*};
use std::cell::{Cell, RefCell};
use std::{collections::HashMap, rc::Rc, time::Instant};

const DEFAULT: &str = "_default";
const HOOKS: [&str; 4] = ["_start", "_stop", "_child", "_parent"];

/// What all sessions of a scenario share.
pub(crate) struct World {
    classes: HashMap<String, Class>,
    began: Instant,
    fuel: Cell<u64>,
    trace: RefCell<String>,
    labels: RefCell<HashMap<SessionId, String>>,
    newest: RefCell<HashMap<String, SessionId>>,
    postbacks: RefCell<HashMap<String, Postback<u64>>>,
    timers: RefCell<HashMap<String, TimerId>>,
}

impl World {
    pub(crate) fn new(classes: HashMap<String, Class>, fuel: u64, began: Instant) -> Self {
        let (trace, newest, postbacks, timers) = Default::default();
        let labels = HashMap::from([(SessionId::KERNEL, "kernel".into())]).into();
        Self { classes, began, fuel: fuel.into(), trace, labels, newest, postbacks, timers }
    }

    pub(crate) fn take_trace(&self) -> String {
        self.trace.take()
    }

    fn label(&self, session: SessionId) -> String {
        self.labels.borrow()[&session].clone()
    }
}

pub(crate) struct Actor {
    world: Rc<World>,
    class: String,
    parent: SessionId,
    child: Option<SessionId>,
}

impl Session for Actor {
    fn stop(&mut self, cx: &mut Cx<Self>, _: &Cause) -> Result {
        self.hook(cx, "_stop", &[])
    }

    fn child(&mut self, cx: &mut Cx<Self>, child: SessionId, change: Change) -> Result {
        self.child = Some(child);
        let reason = match change {
            Change::Created => "create",
            Change::Gained => "gain",
            Change::Detached | Change::Stopped(_) => "lose",
        };
        self.hook(cx, "_child", &[reason.into(), self.world.label(child)])
    }

    fn parent(&mut self, cx: &mut Cx<Self>, old: SessionId, new: SessionId) -> Result {
        self.parent = new;
        self.hook(cx, "_parent", &[self.world.label(old), self.world.label(new)])
    }
}

impl Actor {
    pub(crate) fn start(cx: &mut Cx<Self>, world: &Rc<World>, class: &str, n: u64) -> Result<Self> {
        let bodies = world.classes.get(class).ok_or_else(|| format!("no class {class:?}"))?;
        for (event, body) in bodies.iter().filter(|(event, _)| !HOOKS.contains(&event.as_str())) {
            Self::define(cx, &Event::owned(event), body);
        }
        let label = format!("{class}#{}", world.labels.borrow().len());
        world.labels.borrow_mut().insert(cx.id(), label);
        world.newest.borrow_mut().insert(class.into(), cx.id());
        let mut me =
            Self { world: world.clone(), class: class.into(), parent: cx.sender(), child: None };
        me.hook(cx, "_start", &words(n))?;
        Ok(me)
    }

    fn define(cx: &mut Cx<Self>, event: &Event, body: &Body) {
        if event.as_str() == DEFAULT {
            let body = body.clone();
            cx.answer_unknown(move |me, cx, name, args| {
                let mut args: Vec<String> = *args.downcast().map_err(|_| "not a list of words")?;
                args.insert(0, name.into());
                Ok(Box::new(me.act(cx, DEFAULT, &args, &body)))
            });
        }
        let (name, body) = (event.clone(), body.clone());
        cx.define(event.clone(), move |me, cx, args| me.act(cx, name.as_str(), &args, &body));
    }

    fn hook(&mut self, cx: &mut Cx<Self>, name: &str, args: &[String]) -> Result {
        let body = self.world.classes[&self.class].get(name).cloned().unwrap_or_default();
        self.act(cx, name, args, &body);
        Ok(())
    }

    /// Prints the handler's line and runs its body.
    fn act(&mut self, cx: &mut Cx<Self>, name: &str, args: &[String], body: &Body) -> Option<u64> {
        let args: String = args.iter().map(|arg| format!(" {arg}")).collect();
        self.print(cx, &format!("{name} <- {}{args}", self.world.label(cx.sender())));
        for step in body.iter() {
            self.world.fuel.set(self.world.fuel.get().checked_sub(1)?);
            if let Op::Return(value) = step.op {
                return Some(value);
            }
            if let Some(result) = self.perform(cx, &step.op).unwrap_or(Some("fail".into())) {
                self.print(cx, &format!("{} = {result}", step.verb));
            }
        }
        None
    }

    fn print(&self, cx: &Cx<Self>, text: &str) {
        let (time, me) = ((cx.now() - self.world.began).as_secs(), self.world.label(cx.id()));
        self.world.trace.borrow_mut().push_str(&format!("{time} {me} {text}\n"));
    }

    fn find(&self, cx: &Cx<Self>, target: &str) -> Result<SessionId> {
        let found = match (target, target.split_at_checked(1)) {
            ("self", _) => Some(cx.id()),
            ("sender", _) => Some(cx.sender()),
            ("parent", _) => Some(self.parent),
            ("child", _) => self.child,
            ("kernel", _) => Some(SessionId::KERNEL),
            (_, Some(("$", class))) => self.world.newest.borrow().get(class).copied(),
            (_, Some(("@", alias))) => cx.find(alias),
            _ => None,
        };
        Ok(found.ok_or("no such target")?)
    }

    /// Returns the result to print, if the operation has one.
    fn perform(&mut self, cx: &mut Cx<Self>, op: &Op) -> Result<Option<String>> {
        let world = self.world.clone();
        let timer = |slot| world.timers.borrow().get(slot).copied().ok_or("empty slot");
        let queued = |event: &Event| event.clone().without_answer();
        match op {
            Op::Note(n) | Op::Return(n) => return shown(n),
            Op::Post { target, event, n } => {
                cx.post(self.find(cx, target)?, queued(event), words(n))?
            }
            Op::Call { target, event, n } => {
                return match cx.call(self.find(cx, target)?, event.clone(), words(n)) {
                    Ok(Some(value)) => shown(value),
                    Ok(None) | Err(CallError::Refused(lenore::Refused::NoHandler(_))) => {
                        shown("nil")
                    }
                    Err(error) => Err(error.into()),
                };
            }
            Op::Spawn { class, n } => _ = cx.spawn(|cx| Self::start(cx, &world, class, *n))?,
            Op::DetachMyself => cx.detach()?,
            Op::DetachChild(target) => cx.detach_child(self.find(cx, target)?)?,
            Op::AliasSet(alias) => cx.alias(alias)?,
            Op::AliasRemove(alias) => cx.unalias(alias)?,
            Op::RefInc { target, tag } => {
                return shown(cx.raise_count(self.find(cx, target)?, tag)?);
            }
            Op::RefDec { target, tag } => {
                return shown(cx.lower_count(self.find(cx, target)?, tag)?);
            }
            Op::Postback { slot, event, n } => {
                let (event, first) = (event.clone(), *n);
                let postback = cx.postback(move |me, cx, second: u64| {
                    _ = cx.invoke(me, event.clone(), [words(first), words(second)].concat());
                });
                world.postbacks.borrow_mut().insert(slot.clone(), postback);
            }
            Op::Fire { slot, n } => {
                let postbacks = world.postbacks.borrow();
                let postback = postbacks.get(slot).filter(|it| cx.find(it.session()).is_some());
                postback.ok_or("nobody to fire at")?.post(cx, *n);
            }
            Op::Drop(slot) => _ = world.postbacks.borrow_mut().remove(slot),
            Op::Delay { event, wait, n } => cx.delay(*wait, queued(event), words(n)),
            Op::DelayAdd { slot, event, wait, n } => {
                let id = cx.delay_add(*wait, queued(event), words(n));
                world.timers.borrow_mut().extend(slot.clone().map(|slot| (slot, id)));
            }
            Op::DelayAdjust { slot, wait } => cx.adjust(timer(slot)?, *wait)?,
            Op::DelayRemove(slot) => _ = cx.cancel(timer(slot)?)?,
            Op::Cancel(event) => _ = cx.cancel_event(event.clone()),
            Op::CancelAll => return shown(cx.cancel_all().len()),
            Op::Define(event, body) => Self::define(cx, event, body),
            Op::Undefine(event) => {
                if event.as_str() == DEFAULT {
                    cx.undefine_unknown();
                }
                cx.undefine(event.clone());
            }
            Op::Sig(signal, event) => {
                let (signal, event) = (*signal, event.clone());
                cx.on_signal(signal, move |me, cx| {
                    let n = cx.signal_args::<u64>().map(words).unwrap_or_default();
                    _ = cx.invoke(me, event.clone(), [words(signal), n].concat());
                });
            }
            Op::Unsig(signal) => cx.unwatch_signal(*signal),
            Op::SigHandled => cx.handle_signal(),
            Op::Signal { target, signal, n } => cx.signal(self.find(cx, target)?, *signal, *n)?,
        }
        Ok(None)
    }
}

fn words(word: impl ToString) -> Vec<String> {
    vec![word.to_string()]
}

fn shown(result: impl ToString) -> Result<Option<String>> {
    Ok(Some(result.to_string()))
}
