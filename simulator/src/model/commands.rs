//! The rules for MQSC commands.

use mqi::CommandOutcome;
use protocol::controller::Reply;

use super::calls::Decided;
use super::contents::{Definition, Status};
use super::durable::Effect;
use super::{Life, Model};
use crate::Event;
use crate::requests::{Command, Queue};

impl Model {
    pub(super) fn command(&mut self, decided: Decided, queue: Queue, command: Command) {
        let Reply::Command { outcome, text, .. } = decided.reply else {
            panic!("{command:?} is answered with {:?}", decided.reply)
        };
        let (old, (least, most)) = (self.contents.definitions[queue], self.depth(queue));
        let (is_used, is_unsure) = (self.is_in_use(queue), self.is_releasing());
        let (may_succeed, may_fail) = match command {
            Command::Define(_) => (old.is_none(), old.is_some() || self.may_lack_disk),
            _ if old.is_none() => (false, true),
            Command::Alter(_) | Command::DisplayDepth => (true, false),
            Command::Clear | Command::Delete { purge: true } => (!is_used, is_used || is_unsure),
            Command::Delete { purge: false } => (!is_used && least == 0, is_used || most > 0),
        };
        let is_right = match outcome {
            CommandOutcome::Done => may_succeed,
            CommandOutcome::Failed => may_fail,
            CommandOutcome::SyntaxError => false,
        };
        assert!(is_right, "{command:?} on {old:?} at depth {least} is answered with {text}");
        if *outcome != CommandOutcome::Done {
            return;
        }
        let identity = self.next_number();
        let (new, event) = match command {
            Command::Define(attributes) => (Some(Definition { identity, attributes }), None),
            Command::Alter(attributes) => {
                (old.map(|old| Definition { attributes, ..old }), Some(Event::Alter))
            }
            Command::Clear => (old.map(|old| Definition { identity, ..old }), Some(Event::Clear)),
            Command::Delete { .. } => (None, Some(Event::Delete)),
            Command::DisplayDepth => {
                let is_right = depth_in(text).is_some_and(|depth| (least..=most).contains(&depth));
                assert!(is_right, "the depth is from {least} to {most}, and not as in {text}");
                return self.reached.note(Event::Depth);
            }
        };
        event.into_iter().for_each(|event| self.reached.note(event));
        self.contents.definitions[queue] = new;
        self.durable.write(decided, [Effect::Define(queue, new)]);
    }

    fn is_in_use(&self, queue: Queue) -> bool {
        let open = self.connections.values().filter(|it| it.life == Life::Open);
        let mut handles = open.flat_map(|it| it.handles.values());
        handles.any(|handle| handle.queue == queue)
            || self.on(queue).any(|it| !matches!(it.status, Status::Visible | Status::Taken(..)))
    }
}

fn depth_in(text: &str) -> Option<usize> {
    text.split_once("CURDEPTH(")?.1.split_once(')')?.0.parse().ok()
}
