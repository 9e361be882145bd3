//! Authority records. A key is the class, the profile, the kind of entity and its name, with
//! blanks between.

use mqsc::{Attributes, AuthorityTarget, Entity, ObjectType};

use crate::denial::quoted;
use crate::identity::EVERYONE;
use crate::table::Write;
use crate::{Authority, Denial, Identity, OWNER, ObjectClass, Table, profile};

/// The profile that holds CRT, which is for a whole class.
const WHOLE_CLASS: &str = "@class";
/// The queue manager's only profile.
const ITSELF: &str = "self";

#[derive(Clone, Copy)]
pub struct Grants<T>(pub T);

impl<'a, T: Table<'a>> Grants<T> {
    pub fn check(
        self,
        identity: &Identity,
        class: ObjectClass,
        name: &str,
        needed: Authority,
    ) -> Result<(), Denial> {
        if identity.is_administrator() {
            return Ok(());
        }
        let name = if needed == Authority::CRT { WHOLE_CLASS } else { own_profile(class, name) };
        let missing = needed.without(self.held(&entities(identity), class, name).with_implied());
        if missing != Authority::NONE {
            return Err(self.explain(identity.user(), class, name, missing));
        }
        // As in IBM MQ, setting context also needs the queue manager's leave.
        match needed & (Authority::SETALL | Authority::SETID) {
            context if context == Authority::NONE || class == ObjectClass::QueueManager => Ok(()),
            context => self.check(identity, ObjectClass::QueueManager, "", context),
        }
    }

    /// DISPLAY ENTAUTH. `identity` is the entity's, if that is a principal.
    pub fn all_held(
        self,
        entity: &Entity,
        identity: Option<&Identity>,
        class: ObjectClass,
        name: &str,
    ) -> Authority {
        if identity.map_or(entity.name == OWNER, Identity::is_administrator) {
            return class.authorities() | Authority::CRT;
        }
        let entities = identity.map_or_else(|| vec![entity.clone()], entities);
        self.held(&entities, class, name) | self.held(&entities, class, WHOLE_CLASS)
    }

    /// The sum of what each entity's own most specific record gives it.
    fn held(self, entities: &[Entity], class: ObjectClass, name: &str) -> Authority {
        let profiles = self.profiles(class, name);
        let records = entities.iter().filter_map(|entity| self.best(&profiles, class, entity));
        records.fold(Authority::NONE, |sum, (_, held)| sum | held)
    }

    fn profiles<'b>(self, class: ObjectClass, name: &'b str) -> Vec<&'b str>
    where
        'a: 'b,
    {
        match own_profile(class, name) {
            only if only == WHOLE_CLASS || is_manager(class) => vec![only],
            _ => profile::matching(self.0, &format!("{class} "), name, profile::matches_qualifiers),
        }
    }

    fn best<'b>(
        self,
        profiles: &[&'b str],
        class: ObjectClass,
        entity: &Entity,
    ) -> Option<(&'b str, Authority)> {
        profiles.iter().find_map(|&profile| Some((profile, self.stored(class, profile, entity)?)))
    }

    fn stored(self, class: ObjectClass, profile: &str, entity: &Entity) -> Option<Authority> {
        let record = self.0.get(&key(class, profile, entity))?;
        Some(Authority::read(record.text("AUTHLIST"), class).unwrap_or_default())
    }

    fn explain(self, user: &str, class: ObjectClass, name: &str, missing: Authority) -> Denial {
        let own = self.best(&self.profiles(class, name), class, &Entity::principal(user));
        let (object, profile) = match name {
            ITSELF if is_manager(class) => ("the queue manager".to_owned(), String::new()),
            _ => (format!("{class}({})", quoted(name)), format!("PROFILE({}) ", quoted(name))),
        };
        let rule = own.map_or_else(
            || "no authority record gives it".to_owned(),
            |(profile, held)| format!("their record for PROFILE({}) gives {held}", quoted(profile)),
        );
        // The new record would hide a generic one, so it repeats what that gives.
        let wanted = missing | own.map_or(Authority::NONE, |(_, held)| held);
        let remedy = format!(
            "SET AUTHREC {profile}OBJTYPE({class}) PRINCIPAL({}) AUTHADD({wanted})",
            quoted(user)
        );
        Denial::new(user, format!("{missing} is needed on {object}, and {rule}"), [remedy])
    }

    /// SET AUTHREC
    pub fn set(
        self,
        target: &AuthorityTarget,
        add: &str,
        remove: &str,
    ) -> Result<Vec<Write>, String> {
        let (class, profile) = read_target(target)?;
        let (add, remove) = (Authority::read(add, class)?, Authority::read(remove, class)?);
        let named = add | remove;
        let mut places = Vec::new();
        if profile == WHOLE_CLASS || named.includes(Authority::CRT) {
            places.push((WHOLE_CLASS, Authority::CRT));
        }
        if profile != WHOLE_CLASS && named != Authority::CRT {
            places.push((profile, class.authorities()));
        }
        let write = |entity, &(profile, there): &(&str, Authority)| {
            let held = self.stored(class, profile, entity).unwrap_or_default();
            record(class, profile, entity, (held.without(remove) | add) & there)
        };
        let (entities, places) = (target.entities.iter(), &places);
        Ok(entities.flat_map(|entity| places.iter().map(move |at| write(entity, at))).collect())
    }

    /// DELETE AUTHREC. It leaves out the records that are not there.
    pub fn delete(self, target: &AuthorityTarget) -> Result<Vec<Write>, String> {
        let (class, profile) = read_target(target)?;
        let keys = target.entities.iter().map(|entity| key(class, profile, entity));
        Ok(keys.filter(|key| self.0.get(key).is_some()).map(|key| (key, None)).collect())
    }

    /// Deletes the records that name this very object.
    pub fn forget(self, class: ObjectClass, name: &str) -> Vec<Write> {
        self.0.under(format!("{class} {name} ")).map(|(key, _)| (key.to_owned(), None)).collect()
    }
}

/// The record that gives an object's maker every authority on it.
pub fn ownership(user: &str, class: ObjectClass, name: &str) -> Write {
    record(class, name, &Entity::principal(user), class.authorities())
}

/// All whose records count for `identity`.
pub fn entities(identity: &Identity) -> Vec<Entity> {
    let groups = identity.groups().iter().map(String::as_str).chain([EVERYONE]);
    groups.map(Entity::group).chain([Entity::principal(identity.user())]).collect()
}

/// The profile in a record's key.
pub fn profile_in(key: &str) -> &str {
    key.split(' ').nth(1).unwrap_or_default()
}

/// Whether DISPLAY AUTHREC shows the profile `held` when it is asked for `asked`.
pub fn covers(held: &str, asked: &str) -> bool {
    held == asked || held == WHOLE_CLASS || profile::matches_qualifiers(held, asked)
}

/// The profile as it is stored, however it was spelt.
pub fn own_profile(class: ObjectClass, name: &str) -> &str {
    match name {
        _ if name.eq_ignore_ascii_case(WHOLE_CLASS) => WHOLE_CLASS,
        _ if is_manager(class) => ITSELF,
        _ => name,
    }
}

pub fn record(class: ObjectClass, profile: &str, entity: &Entity, held: Authority) -> Write {
    let mut record = Attributes::new(ObjectType::AuthorityRecord);
    record.set("AUTHLIST", held.to_string().as_str().into());
    record.set("ENTITY", entity.name.as_str().into());
    record.set("ENTTYPE", entity.kind.into());
    record.set("OBJTYPE", class.keyword().into());
    (key(class, profile, entity), Some(record))
}

fn is_manager(class: ObjectClass) -> bool {
    class == ObjectClass::QueueManager
}

fn key(class: ObjectClass, profile: &str, Entity { kind, name }: &Entity) -> String {
    format!("{class} {profile} {kind} {name}")
}

fn read_target(target: &AuthorityTarget) -> Result<(ObjectClass, &str), String> {
    let class = target.object_type.and_then(ObjectClass::named).ok_or("OBJTYPE is needed")?;
    let profile = own_profile(class, target.profile.as_deref().unwrap_or_default());
    let doubled: Vec<_> = profile.split('.').filter(|part| part.contains("**")).collect();
    match doubled[..] {
        _ if profile.is_empty() => Err("PROFILE is needed".to_owned()),
        _ if target.entities.is_empty() => Err("PRINCIPAL or GROUP is needed".to_owned()),
        [] | ["**"] => Ok((class, profile)),
        _ => Err("** may stand once in a profile, as a whole qualifier".to_owned()),
    }
}
