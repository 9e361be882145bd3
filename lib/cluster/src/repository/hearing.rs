//! What another member says.

use super::Repository;
use crate::wire::{self, Unreadable};
use crate::{Detail, FACTS_MAX, Fact, Kind, MEMBERS_MAX, Standing};

impl Repository {
    /// A message from the command queue. One that cannot be read changes nothing.
    pub fn hear(&mut self, message: &[u8]) -> Result<(), Unreadable> {
        let facts = wire::read(message)?;
        if !facts.iter().all(Fact::is_news) {
            return Err(Unreadable::Foreign);
        }
        let refused = facts.into_iter().filter_map(|fact| self.learn(fact).err()).count();
        if refused > 0 {
            self.warnings.push(format!(
                "the cluster repository ignored {refused} records: it holds at most \
                 {MEMBERS_MAX} members and {FACTS_MAX} records"
            ));
        }
        Ok(())
    }

    /// Fails if there is no room for it.
    pub(super) fn learn(&mut self, fact: Fact) -> Result<(), ()> {
        let known = self.knowledge.get(&fact.key);
        let known_stamp = known.map(|known| known.stamp);
        let is_own = fact.key.member == self.me;
        if is_own || fact.detail == Detail::Answered {
            let is_awaited = known.is_some_and(|known| known.detail == Detail::Asked);
            if is_own
                && is_awaited
                && fact.detail == Detail::Answered
                && known_stamp == Some(fact.stamp)
            {
                self.store(fact);
            }
            return Ok(());
        }
        // Members are kept even before this one joins, since they will not introduce themselves twice.
        let is_wanted = fact.key.kind == Kind::Member || self.is_wanted(&fact);
        if !is_wanted || known_stamp >= Some(fact.stamp) {
            return Ok(());
        }
        if (fact.key.kind, &fact.detail) == (Kind::Interest, &Detail::Gone) {
            self.forget(fact.key);
            return Ok(());
        }
        if !self.knowledge.has_room_for(&fact.key) {
            return Err(());
        }
        self.note_namesake(&fact);
        let voids_others = fact.key.kind == Kind::Member
            && (fact.as_present().is_none()
                || known_stamp.is_none_or(|known| known.life != fact.stamp.life));
        if self.standing(fact.key.cluster) == Standing::Full {
            self.news.push(fact.clone());
        }
        let owner = fact.key.member;
        self.store(fact);
        if voids_others {
            self.forget_where(|it, fact| {
                fact.key.member == owner
                    && fact.key.kind != Kind::Member
                    && it.knowledge.is_void(fact)
            });
        }
        Ok(())
    }

    fn note_namesake(&mut self, fact: &Fact) {
        let (cluster, name) = (fact.key.cluster, fact.key.member);
        if let (Some(old), Some(new)) = (self.knowledge.member(cluster, name), fact.as_present())
            && old.qmid != new.qmid
        {
            self.warnings.push(format!(
                "AMQ9468I: In cluster {cluster}, queue manager {name} with QMID {:?} has replaced \
                 the one with QMID {:?}",
                new.qmid, old.qmid
            ));
        }
    }
}
