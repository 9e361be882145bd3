//! Every definition but those of queues and the queue manager, and the queue manager's own small
//! durable records.

use std::collections::BTreeMap;
use std::ops::Bound::{self, Excluded, Unbounded};

use mqsc::{Attributes, Namespace};
use serde::{Deserialize, Serialize};

use super::{Indexing, State};

/// The most that DEFINE puts in one namespace.
pub const OBJECTS_MAX: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub name: String,
    /// Its type gives the object's namespace.
    pub attributes: Attributes,
}

#[derive(Default)]
pub struct Objects {
    /// By what the journal knows each by.
    pub(super) by_id: BTreeMap<u64, Object>,
    by_name: BTreeMap<Namespace, BTreeMap<String, u64>>,
}

impl Object {
    pub fn namespace(&self) -> Namespace {
        self.attributes.object_type().namespace()
    }
}

impl Objects {
    pub fn id(&self, namespace: Namespace, name: &str) -> Option<u64> {
        self.by_name.get(&namespace)?.get(name).copied()
    }

    pub fn get(&self, namespace: Namespace, name: &str) -> Option<&Attributes> {
        self.id(namespace, name).map(|id| &self.by_id[&id].attributes)
    }

    pub fn count(&self, namespace: Namespace) -> usize {
        self.by_name.get(&namespace).map_or(0, BTreeMap::len)
    }

    /// In order of name.
    pub fn of(&self, namespace: Namespace) -> impl Iterator<Item = (&str, &Attributes)> {
        self.after(namespace, None)
    }

    pub fn after<'a>(
        &'a self,
        namespace: Namespace,
        name: Option<&str>,
    ) -> impl Iterator<Item = (&'a str, &'a Attributes)> + use<'a> {
        self.from(namespace, name.map_or(Unbounded, Excluded))
    }

    pub fn from<'a>(
        &'a self,
        namespace: Namespace,
        start: Bound<&str>,
    ) -> impl Iterator<Item = (&'a str, &'a Attributes)> + use<'a> {
        let names = self.by_name.get(&namespace);
        let range = names.map(|names| names.range::<str, _>((start, Unbounded)));
        range.into_iter().flatten().map(|(name, id)| (name.as_str(), &self.by_id[id].attributes))
    }
}

impl State {
    pub(super) fn set_object(&mut self, id: u64, object: Option<Object>) {
        if let Some(old) = self.objects.by_id.remove(&id) {
            self.objects.by_name.entry(old.namespace()).or_default().remove(&old.name);
            self.index_object(&old.name, &old.attributes, Indexing::Remove);
        }
        if let Some(new) = object {
            self.index_object(&new.name, &new.attributes, Indexing::Add);
            self.objects.by_name.entry(new.namespace()).or_default().insert(new.name.clone(), id);
            self.objects.by_id.insert(id, new);
        }
    }

    /// Keeps the indexes that are derived from objects. The object is not in the table meanwhile.
    fn index_object(&mut self, name: &str, attributes: &Attributes, indexing: Indexing) {
        self.clusters.index_object(name, attributes, indexing);
        match attributes.object_type().namespace() {
            Namespace::Topic => self.topics.index_object(name, attributes, indexing),
            Namespace::Channel => self.channels.index_definition(name, attributes, indexing),
            _ => {}
        }
    }
}
