//! MQSC for channel rules and authority records, and REFRESH SECURITY.

use mqsc::{
    Attributes, AuthorityMatch, AuthorityTarget, Display, Entity, Namespace, Probe, Response,
    RuleMatch, SecurityCommand,
};
use protocol::network::{Remote, Secured};
use security::{Identity, ObjectClass, Rule, Write, grants};

use super::Turn;
use super::calls::{Caller, Handled, Refusal};
use super::paging::Row;
use crate::State;
use crate::creation::{ALTERED, stamp};

/// One connection may be compared with them all.
const RULES_MAX: usize = 2_000;
const RECORDS_MAX: usize = 100_000;

impl Turn<'_> {
    pub(super) fn security_command(
        &mut self,
        caller: Caller,
        command: SecurityCommand,
        after: Option<&str>,
    ) -> Handled {
        let (state, refused) = (self.state, |cause: String| Response::refused(&cause));
        let (namespace, writes, done) = match command {
            SecurityCommand::SetRule(edit) => (
                Namespace::ChannelRule,
                state.channel_rules().set(&edit),
                "AMQ8877I: IBM MQ channel authentication record set.",
            ),
            SecurityCommand::SetAuthority { target, add, remove } => (
                Namespace::AuthorityRecord,
                state.grants().set(&target, &add, &remove).map_err(refused),
                "AMQ8862I: IBM MQ authority record set.",
            ),
            SecurityCommand::DeleteAuthority { target, ignore_missing } => (
                Namespace::AuthorityRecord,
                match state.grants().delete(&target) {
                    Ok(writes) if writes.is_empty() && !ignore_missing => {
                        Err(Response::failed("AMQ8459I: Not found.".to_owned()))
                    }
                    writes => writes.map_err(refused),
                },
                "AMQ8863I: IBM MQ authority record deleted.",
            ),
            SecurityCommand::Refresh { includes_authentication } => {
                let done = Response::done("AMQ8560I: IBM MQ security cache refreshed.".to_owned());
                let failure = includes_authentication.then(|| self.refresh_authentication().err());
                return self.answer_command(caller, Err(failure.flatten().map_or(done, refused)));
            }
            SecurityCommand::DisplayRules { display, profile, matching } => {
                return self.show_rules(caller, &display, (&profile, &matching), after);
            }
            SecurityCommand::DisplayAuthority { display, target, matching } => {
                return self.show_records(caller, &display, (&target, matching), after);
            }
            SecurityCommand::DisplayEntityAuthority { display, target } => {
                let held = state.entity_authority(&target);
                let rows = held.iter().map(|(name, record)| Row::new(*name, record));
                return self.show(caller, &display, after, |_| rows);
            }
        };
        match writes {
            Ok(writes) => self.save_records(caller, namespace, writes, done),
            Err(response) => self.answer_command(caller, Err(response)),
        }
    }

    fn save_records(
        &mut self,
        caller: Caller,
        namespace: Namespace,
        writes: Vec<Write>,
        done: &str,
    ) -> Handled {
        let objects = &self.state.objects;
        let added = writes.iter().filter(|(key, _)| objects.id(namespace, key).is_none()).count();
        let most = if namespace == Namespace::ChannelRule { RULES_MAX } else { RECORDS_MAX };
        // Access can be taken away even when the disk is full.
        let obstacle = match added {
            0 => None,
            _ if objects.count(namespace) + added > most => {
                Some(format!("at most {most} are kept"))
            }
            _ => match self.find_room(0) {
                Err(Refusal::Fail(_)) => Some("the journal's disk is full".to_owned()),
                found => found.map(|()| None)?,
            },
        };
        if let Some(cause) = obstacle {
            return self.answer_command(caller, Err(Response::refused(&cause)));
        }
        let operations = writes.into_iter().map(|(key, mut record)| {
            record.iter_mut().for_each(|record| stamp(record, ALTERED, self.now.unix_ms));
            self.save_object(namespace, &key, record)
        });
        let operations = operations.collect();
        self.answer_command(caller, Ok((operations, Response::done(done.to_owned()))))
    }

    fn show_rules(
        &mut self,
        caller: Caller,
        display: &Display,
        (asked, matching): (&str, &RuleMatch),
        after: Option<&str>,
    ) -> Handled {
        let state = self.state;
        let shown = |key, attributes| {
            let rule = Rule { key, attributes };
            let is_shown = match matching {
                RuleMatch::Generic => rule.is_within(asked),
                RuleMatch::All => rule.is_within(asked) || rule.covers(asked),
                _ => rule.profile() == asked,
            };
            is_shown.then(|| rule.profile())
        };
        match matching {
            RuleMatch::RunCheck(probe) => match state.try_rules(asked, probe) {
                Ok(Rule { key, attributes }) => {
                    let row = Row::new(Rule { key, attributes }.profile(), attributes);
                    self.show(caller, display, after, |_| [row].into_iter())
                }
                Err(response) => self.answer_command(caller, Err(response)),
            },
            _ => self.show(caller, display, after, |at| {
                state.record_rows(Namespace::ChannelRule, at, shown)
            }),
        }
    }

    fn show_records(
        &mut self,
        caller: Caller,
        display: &Display,
        (target, matching): (&AuthorityTarget, AuthorityMatch),
        after: Option<&str>,
    ) -> Handled {
        let state = self.state;
        let widened = |entity: &Entity| match state.principal(entity) {
            Some(identity) if matching == AuthorityMatch::Membership => grants::entities(&identity),
            _ => vec![entity.clone()],
        };
        let entities: Vec<_> = target.entities.iter().flat_map(widened).collect();
        let shown = |key, record: &Attributes| {
            let (held, class) =
                (grants::profile_in(key), ObjectClass::named(record.text("OBJTYPE"))?);
            let is_of =
                |it: &Entity| it.kind == record.text("ENTTYPE") && it.name == record.text("ENTITY");
            let is_asked = |asked: &str| match (matching, target.object_type) {
                (_, None) if class == ObjectClass::QueueManager => held == asked,
                (AuthorityMatch::Exact, _) => held == grants::own_profile(class, asked),
                _ => grants::covers(held, grants::own_profile(class, asked)),
            };
            let is_shown = target.object_type.is_none_or(|asked| asked == class.keyword())
                && (entities.is_empty() || entities.iter().any(is_of))
                && target.profile.as_deref().is_none_or(is_asked);
            is_shown.then_some(held)
        };
        self.show(caller, display, after, |at| {
            state.record_rows(Namespace::AuthorityRecord, at, shown)
        })
    }
}

impl State {
    /// `shown` gives a record's name if it is wanted.
    fn record_rows<'a, F: Fn(&'a str, &'a Attributes) -> Option<&'a str>>(
        &'a self,
        namespace: Namespace,
        after: Option<&str>,
        shown: F,
    ) -> impl Iterator<Item = Row<'a>> + use<'a, F> {
        self.objects.after(namespace, after).map(move |(key, record)| match shown(key, record) {
            Some(name) => Row::new(name, record).at(key.to_owned()),
            None => Row::skipped(key.to_owned()),
        })
    }

    /// MATCH(RUNCHECK): the rule that decides, or else the answer.
    fn try_rules(&self, channel: &str, probe: &Probe) -> Result<Rule<'_>, Response> {
        let definition = self.objects.get(Namespace::Channel, channel);
        let definition = definition.ok_or_else(|| Response::not_found(channel))?;
        let Probe { address, user, queue_manager, subject, issuer } = probe.clone();
        let remote = Remote {
            channel: channel.to_owned(),
            address,
            tls: (!subject.is_empty()).then(|| Secured { cipher: String::new(), subject, issuer }),
            queue_manager: Some(queue_manager).filter(|name| !name.is_empty()),
        };
        let channel_user = definition.get("MCAUSER").map_or("", |_| definition.text("MCAUSER"));
        let passage = self.gate().pass(&remote, channel_user, &user, None);
        passage.rule.ok_or_else(|| {
            let user = security::quoted(passage.result.as_ref().map_or("", Identity::user));
            Response::done(format!("AMQ9783I: Channel will run using MCAUSER({user})."))
        })
    }

    fn principal(&self, entity: &Entity) -> Option<Identity> {
        let identity = || Identity::named(&self.security.directory, &entity.name, &[]);
        (*entity == Entity::principal(&entity.name)).then(identity)
    }

    /// All that the target's entity holds on its object, as a record.
    fn entity_authority<'a>(&self, target: &'a AuthorityTarget) -> Option<(&'a str, Attributes)> {
        let (class, entity) = (ObjectClass::named(target.object_type?)?, target.entities.first()?);
        let name = grants::own_profile(class, target.profile.as_deref().unwrap_or_default());
        let held = self.grants().all_held(entity, self.principal(entity).as_ref(), class, name);
        Some((name, grants::record(class, name, entity, held).1?))
    }
}
