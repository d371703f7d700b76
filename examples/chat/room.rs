//! The session that knows who is here, and passes on what they say.

use lenore::prelude::*;
use std::collections::BTreeMap;

#[derive(Default)]
pub(crate) struct Room {
    names: BTreeMap<SessionId, String>,
    members: Group<Said>,
    /// They hear `* + NAME` and `* - NAME` as people come and go.
    followers: Group<str>,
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
        if cx.watch(cx.sender(), |room, cx, _| room.leave(cx)).is_ok() {
            self.followers.broadcast(cx, format!("* + {name}"));
            self.names.insert(cx.sender(), name);
            self.members.add(member);
        }
    }

    fn leave(&mut self, cx: &mut Cx<Self>) {
        if let Some(name) = self.names.remove(&cx.sender()) {
            self.followers.broadcast(cx, format!("* - {name}"));
        }
    }

    pub(crate) fn say(&mut self, cx: &mut Cx<Self>, line: String) {
        self.members.broadcast(cx, Said { by: cx.sender(), line });
    }

    pub(crate) fn who(&mut self, cx: &mut Cx<Self>, reply: Reply<Vec<String>>) {
        reply.send(cx, self.names.values().cloned().collect()).ok();
    }

    /// Says who is here now, and from then on who comes and goes.
    pub(crate) fn follow(&mut self, cx: &mut Cx<Self>, now: Reply<Vec<String>>, then: Member<str>) {
        self.who(cx, now);
        self.followers.add(then);
    }
}
