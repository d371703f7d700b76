//! The session that knows who is here, and passes on what they say.

use lenore::prelude::*;
use std::collections::BTreeMap;

#[derive(Default)]
pub(crate) struct Room {
    names: BTreeMap<SessionId, String>,
    members: Group<Said>,
}

pub(crate) struct Said {
    pub(crate) by: SessionId,
    pub(crate) line: String,
}

impl Session for Room {}

impl Room {
    pub(crate) fn start(cx: &mut Cx<Self>) -> Result<Self> {
        cx.alias("room")?;
        Ok(Self::default())
    }

    pub(crate) fn join(&mut self, cx: &mut Cx<Self>, name: String, member: Member<Said>) {
        if cx.watch(cx.sender(), |room, cx, _| drop(room.names.remove(&cx.sender()))).is_ok() {
            self.names.insert(cx.sender(), name);
            self.members.add(member);
        }
    }

    pub(crate) fn say(&mut self, cx: &mut Cx<Self>, line: String) {
        self.members.broadcast(cx, Said { by: cx.sender(), line });
    }

    pub(crate) fn who(&mut self, cx: &mut Cx<Self>, reply: Reply<String>) {
        let names: Vec<_> = self.names.values().map(String::as_str).collect();
        reply.send(cx, names.join(", ")).ok();
    }
}
