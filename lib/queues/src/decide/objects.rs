//! DEFINE, ALTER, DELETE and DISPLAY of the objects that are not queues.

use std::ops::Bound::{Excluded, Included};

use mqsc::{Attributes, Changes, Display, Namespace, ObjectType, Response, Value};
use protocol::controller::Operation;
use protocol::stored::Key;

use super::Turn;
use super::define::Defined;
use super::paging::Row;
use crate::creation::{CREATED, stamp};
use crate::state::Change;
use crate::state::object::{OBJECTS_MAX, Object};
use crate::{State, stored};

/// An object that MQSC is about to define, alter or delete.
pub(super) struct Edit<'a> {
    pub namespace: Namespace,
    pub name: &'a str,
    pub old: Option<&'a Attributes>,
    /// None for a deletion.
    pub new: Option<Attributes>,
    /// What becomes durable together with it.
    pub operations: Vec<Operation>,
}

impl<'a> Turn<'a> {
    /// Refuses an edit, before anything is recorded, or amends it and does what it entails.
    fn before_edit(&mut self, edit: &mut Edit) -> Result<(), Response> {
        match edit.namespace {
            Namespace::Channel if edit.new.is_none() => self.before_deleting_channel(edit)?,
            Namespace::ClientChannel => self.rewrite_client_table(),
            Namespace::Listener if edit.new.is_none() => self.check_listener_stopped(edit.name)?,
            Namespace::Topic => self.state.check_topic_object(edit)?,
            Namespace::Channel => edit.new.iter().try_for_each(super::admission::check_peer)?,
            Namespace::Namelist => edit.new.iter_mut().for_each(count_names),
            Namespace::Service => self.check_service_edit(edit)?,
            _ => {}
        }
        Ok(())
    }

    pub(super) fn define_object(
        &mut self,
        (object_type, name): (ObjectType, &str),
        like: Option<&str>,
        replace: bool,
        changes: &Changes,
    ) -> Defined {
        let (objects, namespace) = (&self.state.objects, object_type.namespace());
        let model = match like {
            Some(like) => Some(self.existing_object(object_type, like)?),
            None => self.existing_object(object_type, object_type.default_object()).ok(),
        };
        let mut attributes = match objects.get(namespace, name) {
            Some(_) if !replace => return Err(Response::already_exists(name)),
            Some(_) => self.existing_object(object_type, name)?.clone(),
            None if objects.count(namespace) >= OBJECTS_MAX => {
                return Err(Response::refused(&format!("there are {OBJECTS_MAX} of them already")));
            }
            None => {
                let mut fresh = Attributes::new(object_type);
                stamp(&mut fresh, CREATED, self.now.unix_ms);
                fresh
            }
        };
        attributes.copy_settable(model.unwrap_or(&Attributes::new(object_type)));
        let operations = self.edit(namespace, name, Some(self.altered(attributes, changes)))?;
        Ok((operations, Response::object_created(namespace, name)))
    }

    pub(super) fn alter_object(
        &mut self,
        (object_type, name): (ObjectType, &str),
        changes: &Changes,
    ) -> Defined {
        let attributes = self.altered(self.existing_object(object_type, name)?.clone(), changes);
        let namespace = object_type.namespace();
        let operations = self.edit(namespace, name, Some(attributes))?;
        Ok((operations, Response::object_changed(namespace, name)))
    }

    pub(super) fn delete_object(
        &mut self,
        (namespace, name): (Namespace, &str),
        ignore_missing: bool,
    ) -> Defined {
        let operations = match self.state.objects.get(namespace, name) {
            Some(_) => self.edit(namespace, name, None)?,
            None if ignore_missing => Vec::new(),
            None => return Err(Response::not_found(name)),
        };
        Ok((operations, Response::object_deleted(namespace, name)))
    }

    fn existing_object(
        &self,
        object_type: ObjectType,
        name: &str,
    ) -> Result<&'a Attributes, Response> {
        match self.state.objects.get(object_type.namespace(), name) {
            Some(found) if found.object_type() == object_type => Ok(found),
            Some(other) => Err(Response::other_type(name, other.object_type())),
            None => Err(Response::not_found(name)),
        }
    }

    fn edit(
        &mut self,
        namespace: Namespace,
        name: &str,
        new: Option<Attributes>,
    ) -> Result<Vec<Operation>, Response> {
        let old = self.state.objects.get(namespace, name);
        let mut edit = Edit { namespace, name, old, new, operations: Vec::new() };
        self.before_edit(&mut edit)?;
        if namespace == Namespace::Channel {
            self.follow_channel_edit(&mut edit);
        }
        edit.operations.push(self.save_object(namespace, edit.name, edit.new));
        Ok(edit.operations)
    }

    /// Records an object, or with None its deletion, and returns what makes that durable.
    pub(super) fn save_object(
        &mut self,
        namespace: Namespace,
        name: &str,
        attributes: Option<Attributes>,
    ) -> Operation {
        let known = self.state.objects.id(namespace, name);
        let id = known.or_else(|| self.new_object_id(namespace, name));
        let id = id.unwrap_or_else(|| self.next_number());
        let object = attributes.map(|attributes| Object { name: name.to_owned(), attributes });
        let saved = match &object {
            Some(object) => {
                assert_eq!(object.namespace(), namespace, "an object's type gives its namespace");
                Operation::Put(Key::object(id), stored::named_object(object))
            }
            None => Operation::Delete(Key::object(id)),
        };
        self.record(Change::Object(id, object.map(Box::new)));
        saved
    }

    /// The id of an object that this very decision has made, and so the state lacks.
    fn new_object_id(&self, namespace: Namespace, name: &str) -> Option<u64> {
        self.decision.records.iter().rev().find_map(|record| match &record.0 {
            Change::Object(id, Some(made))
                if made.name == name && made.namespace() == namespace =>
            {
                Some(*id)
            }
            _ => None,
        })
    }
}

fn count_names(namelist: &mut Attributes) {
    let count = namelist.list("NAMES").map(|_| 1).sum();
    namelist.set("NAMCOUNT", Value::Integer(count));
}

impl State {
    /// The objects that a DISPLAY may show. A place is a digit for the namespace, and a name.
    pub(super) fn object_rows<'a>(
        &'a self,
        display: &'a Display,
        after: Option<&'a str>,
    ) -> impl Iterator<Item = Row<'a>> {
        let mut namespaces: Vec<_> = display.types().iter().map(|it| it.namespace()).collect();
        namespaces.dedup();
        let pattern = display.pattern();
        let after = after.and_then(|place| place.split_at_checked(1));
        let labelled = ["0", "1"].into_iter().zip(namespaces);
        labelled.filter(move |(digit, _)| after.is_none_or(|after| after.0 <= *digit)).flat_map(
            move |(digit, namespace)| {
                let start = match after {
                    Some((last, name)) if last == digit => Excluded(name),
                    _ => Included(pattern.prefix()),
                };
                (self.objects.from(namespace, start))
                    .take_while(move |(name, _)| pattern.matches(name))
                    .map(move |(name, object)| Row::new(name, object).at(format!("{digit}{name}")))
            },
        )
    }
}
