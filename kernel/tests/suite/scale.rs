//! A million sessions. Quadratic time would trip the watchdog, and recursion overflow the stack.

use crate::support::*;

const MILLION: u32 = 1_000_000;

thread_local! {
    static HEARD: Cell<u32> = const { Cell::new(0) };
    static STOPPED: Cell<u32> = const { Cell::new(0) };
}

struct Node;

impl Session for Node {
    fn stop(&mut self, _: &mut Cx<Self>, _: &Cause) -> Result {
        STOPPED.set(STOPPED.get() + 1);
        Ok(())
    }
}

impl Node {
    fn listen(cx: &mut Cx<Self>) -> Result<Self> {
        cx.on_signal(Signal::Term, |_, _| HEARD.set(HEARD.get() + 1));
        Ok(Self)
    }

    fn extend(&mut self, cx: &mut Cx<Self>, left: u32, last: fn(&mut Cx<Self>)) -> Result {
        if left == 0 {
            last(cx);
        } else {
            let child = cx.spawn(Self::listen)?;
            cx.post(child, Self::extend, (left - 1, last));
        }
        Ok(())
    }
}

fn chain(rig: &mut Rig, last: fn(&mut Cx<Node>)) {
    rig.play(|cx| {
        cx.defer(Node::extend, (MILLION - 1, last));
        Node::listen(cx)
    });
    assert_eq!(STOPPED.get(), MILLION);
}

#[test]
fn a_chain_is_signalled_and_stopped() {
    simulated(|rig| {
        chain(rig, |cx| cx.signal(SessionId::KERNEL, Signal::Term, ()).unwrap());
        assert_eq!(HEARD.get(), MILLION);
    });
}

#[test]
fn a_chain_is_swept_when_its_last_link_is_done() {
    simulated(|rig| chain(rig, |_| {}));
}

#[test]
fn the_children_of_one_parent_are_signalled_and_shut_down() {
    simulated(|rig| {
        rig.raise(Signal::Term);
        rig.play(|cx| (0..MILLION).try_for_each(|_| cx.spawn(Node::listen).map(drop)));
        assert_eq!((HEARD.get(), STOPPED.get()), (MILLION, MILLION));
    });
}
