//! MQSC on subscriptions and retained publications, and the rules for TOPIC objects.

use std::sync::Arc;

use content::Selector;
use mqi::Reason;
use mqsc::{
    Attributes, Changes, Namespace, ObjectType, Response, TopicsCommand, WhichSubscription,
    printable,
};
use protocol::controller::Operation;
use protocol::stored::Key;

use super::subscribe::SUBSCRIPTION_DISK_BYTES;
use crate::State;
use crate::decide::Turn;
use crate::decide::calls::{Caller, Handled, Refusal};
use crate::decide::define::Defined;
use crate::decide::objects::Edit;
use crate::decide::routing::Asker;
use crate::state::topics::BASE_TOPIC;
use crate::state::topics::pattern::check_topic;
use crate::state::topics::subscription::{Entry, Subscription, from_hex};

/// It is only what other definitions start from, and lies with the other objects.
pub(super) const TEMPLATE: &str = "SYSTEM.DEFAULT.SUB";

const UNALTERABLE: [&str; 5] = ["TOPICOBJ", "TOPICSTR", "WSCHEMA", "SELECTOR", "DESTCLAS"];

impl State {
    /// A SUBID ends in the subscription's number.
    pub(super) fn identified(&self, id: &str) -> Option<&Entry> {
        let number = u64::from_be_bytes(from_hex(id.get(32..)?));
        let entry = self.topics.subscriptions.entries.get(&number);
        entry.filter(|entry| entry.subscription.attributes.text("SUBID") == id)
    }

    fn chosen(&self, which: &WhichSubscription) -> Result<&Entry, Response> {
        let (entry, name) = match which {
            WhichSubscription::Named(name) => (self.topics.subscriptions.named(name), name),
            WhichSubscription::Identified(id) => (self.identified(id), id),
        };
        entry.ok_or_else(|| Response::not_found(&printable(name)))
    }

    /// Refuses a TOPIC object whose topic string is changed, is not valid or is another's.
    pub(in crate::decide) fn check_topic_object(&self, edit: &Edit) -> Result<(), Response> {
        let Some(string) = edit.new.as_ref().map(|new| new.text("TOPICSTR")) else { return Ok(()) };
        let is_root = [BASE_TOPIC, ObjectType::Topic.default_object()].contains(&edit.name);
        let cause = match (edit.old, self.topics.objects.get(string)) {
            (Some(old), _) if old.text("TOPICSTR") == string => return Ok(()),
            (Some(_), _) => "TOPICSTR cannot be changed: delete the topic and define it again",
            (None, Some(other)) => &format!("topic {other} has that TOPICSTR already"),
            _ if is_root && string.is_empty() => return Ok(()),
            _ if is_root => "that topic's TOPICSTR must be blank",
            _ if check_topic(string).is_err() => "TOPICSTR needs 1 to 256 levels",
            _ => return Ok(()),
        };
        Err(Response::refused(cause))
    }
}

impl Turn<'_> {
    pub(in crate::decide) fn topics_command(
        &mut self,
        caller: Caller,
        command: &TopicsCommand,
        after: Option<&str>,
    ) -> Handled {
        if matches!(command, TopicsCommand::Define { .. } | TopicsCommand::Alter { .. }) {
            match self.find_room(SUBSCRIPTION_DISK_BYTES) {
                Err(Refusal::Fail(_)) => {
                    let full = Response::refused("the journal's disk is full");
                    return self.answer_command(caller, Err(full));
                }
                found => found?,
            }
        }
        let template = (ObjectType::Subscription, TEMPLATE);
        let defined = match command {
            TopicsCommand::Define { name, like, replace, changes } if name == TEMPLATE => {
                self.define_object(template, like.as_deref(), *replace, changes)
            }
            TopicsCommand::Define { name, like, replace, changes } => {
                self.define_subscription(caller, name, like.as_deref(), *replace, changes)
            }
            TopicsCommand::Alter { which: WhichSubscription::Named(name), changes }
                if name == TEMPLATE =>
            {
                self.alter_object(template, changes)
            }
            TopicsCommand::Alter { which, changes } => self.alter_subscription(which, changes),
            TopicsCommand::Delete { which, ignore_missing } => {
                self.delete_subscription(which, *ignore_missing)
            }
            TopicsCommand::ClearRetained { topic } => self.clear_retained(topic),
            display => return self.display_topics(caller, display, after),
        };
        self.answer_command(caller, defined)
    }

    fn define_subscription(
        &mut self,
        caller: Caller,
        name: &str,
        like: Option<&str>,
        replace: bool,
        changes: &Changes,
    ) -> Defined {
        let (state, all) = (self.state, &self.state.topics.subscriptions);
        let mut attributes = Attributes::new(ObjectType::Subscription);
        let model = match like.filter(|like| *like != TEMPLATE) {
            Some(like) => {
                Some(&all.named(like).ok_or(Response::not_found(like))?.subscription.attributes)
            }
            None => state.objects.get(Namespace::Subscription, TEMPLATE),
        };
        model.into_iter().for_each(|model| attributes.copy_settable(model));
        attributes.set("SUBUSER", state.connection(caller.slot).application.user.as_str().into());
        let done = Response::object_created(Namespace::Subscription, name);
        if let Some(old) = all.named(name) {
            if !replace {
                return Err(Response::already_exists(printable(name)));
            }
            let mut replaced = old.subscription.attributes.clone();
            replaced.copy_settable(&attributes);
            replaced.set("DESTCORL", old.subscription.attributes.text("SUBID").into());
            replaced.apply(changes);
            return Ok((self.change_subscription(old, replaced, true)?, done));
        }

        let id = self.next_number();
        let mut subscription = self.new_subscription(id, (name, ""), attributes);
        subscription.attributes.apply(changes);
        let text = |keyword| subscription.attributes.text(keyword);
        Selector::parse(text("SELECTOR")).map_err(|error| Response::refused(&error.to_string()))?;
        let topic =
            state.whole_topic(text("TOPICOBJ"), text("TOPICSTR")).map_err(|_| {
                match text("TOPICOBJ") {
                    "" => Response::refused("a subscription needs TOPICSTR or TOPICOBJ"),
                    object => Response::not_found(object),
                }
            })?;
        let is_managed = text("DESTCLAS") == "MANAGED";
        subscription.topic = topic.into();
        let lineage = state.check_subscription(&subscription).map_err(refused)?;
        self.start_expiry(&mut subscription);
        let managed = match is_managed {
            true => Some(self.manage(&mut subscription, &lineage).map_err(refused)?),
            false => self.check_destination(&subscription).map(|()| None)?,
        };
        Ok((self.save_subscription(id, subscription, managed), done))
    }

    fn alter_subscription(&mut self, which: &WhichSubscription, changes: &Changes) -> Defined {
        let old = self.state.chosen(which)?;
        let mut attributes = old.subscription.attributes.clone();
        attributes.apply(changes);
        let restarts_expiry = changes.iter().any(|(keyword, _)| keyword == "EXPIRY");
        let operations = self.change_subscription(old, attributes, restarts_expiry)?;
        Ok((operations, Response::object_changed(Namespace::Subscription, &old.subscription.name)))
    }

    fn change_subscription(
        &mut self,
        old: &Entry,
        mut attributes: Attributes,
        restarts_expiry: bool,
    ) -> Result<Vec<Operation>, Response> {
        let before = &old.subscription.attributes;
        if let Some(keyword) = UNALTERABLE.iter().find(|it| attributes.get(it) != before.get(it)) {
            let cause = format!("{keyword} cannot be changed: delete the subscription first");
            return Err(Response::refused(&cause));
        }
        for keyword in ["DEST", "DESTQMGR"].into_iter().filter(|_| old.settings.is_managed) {
            attributes.set(keyword, before.text(keyword).into());
        }
        let mut subscription = Subscription { attributes, ..old.subscription.clone() };
        self.check_destination(&subscription)?;
        if restarts_expiry {
            self.start_expiry(&mut subscription);
        }
        Ok(self.save_subscription(old.id, subscription, None))
    }

    fn check_destination(&mut self, subscription: &Subscription) -> Result<(), Response> {
        let settings = subscription.settings();
        let Some(queue) = settings.destination else {
            return Err(Response::refused("DESTCLAS(PROVIDED) needs DEST"));
        };
        let route = self.resolve(Asker::QueueManager, queue, settings.destination_manager);
        route.map(|_| ()).map_err(|refusal| match refusal.reason() {
            Reason::UNKNOWN_OBJECT_NAME => Response::not_found(queue.as_str()),
            reason => Response::refused(&format!("DEST({queue}) cannot be opened: {reason}")),
        })
    }

    fn delete_subscription(&mut self, which: &WhichSubscription, ignore_missing: bool) -> Defined {
        let deleted = |name: &str| Response::object_deleted(Namespace::Subscription, name);
        let (WhichSubscription::Named(name) | WhichSubscription::Identified(name)) = which;
        let entry = match self.state.chosen(which) {
            Err(_) if name == TEMPLATE => {
                return self.delete_object((Namespace::Subscription, name), ignore_missing);
            }
            Err(_) if ignore_missing => return Err(deleted(name)),
            found => found?,
        };
        if self.state.topics.subscriptions.holders.contains_key(&entry.id) {
            let name = printable(name);
            return Err(Response::failed(format!(
                "AMQ8148E: IBM MQ object in use. {name} is open."
            )));
        }
        Ok((Vec::from_iter(self.remove_subscription(entry)), deleted(&entry.subscription.name)))
    }

    fn clear_retained(&mut self, topic: &str) -> Defined {
        let (state, topic) = (self.state, Arc::from(topic));
        let mut operations = Vec::new();
        for (_, slot) in state.topics.sharing.retained_on(&topic) {
            operations.push(Operation::Delete(Key::message(state.message(slot).sequence)));
            self.discard(slot);
        }
        if operations.is_empty() {
            return Err(Response::failed(format!(
                "AMQ8147E: IBM MQ object not found. No publication is retained on '{}'.",
                printable(&topic)
            )));
        }
        Ok((operations, Response::done("AMQ8465I: IBM MQ topic string cleared.".to_owned())))
    }
}

fn refused(reason: Reason) -> Response {
    Response::refused(&format!("the subscription cannot be made: {reason}"))
}
