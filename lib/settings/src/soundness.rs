//! The rules that span more than one value.

use std::collections::BTreeMap;

use crate::table::{
    BACKUP_CPU, CERTIFICATE_FILE, CHECKPOINT_DATA, KEY_FILE, LEGACY_CPU, PATTERN, PRIMARY_CPU,
    WEB_SERVER,
};
use crate::{Class, Kind, Objects, Property, Scope, Stored, Value};

/// A reason why settings cannot be saved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub cause: String,
    /// What takes part in it, so that the edit which brought it about can be named.
    pub scopes: Vec<Scope>,
}

impl Stored {
    /// Empty if the settings are sound.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems: Vec<_> =
            Class::ALL.into_iter().filter_map(|class| self.excess(class)).collect();
        // The other rules take too long, and say too much, about any number of objects.
        if problems.is_empty() {
            problems.extend(self.checkpoints_without_backup());
            problems.extend(self.missing_patterns());
            problems.extend(self.undefined_instances());
            problems.extend(self.disagreements());
            problems.extend(self.key_without_certificate());
        }
        problems
    }

    fn excess(&self, class: Class) -> Option<Problem> {
        let (count, limit, note) = match class.objects() {
            Objects::Only(_) => return None,
            Objects::Instances(limit) => (self.instances(class).count(), limit, " with DEFAULT"),
            Objects::Named(limit) => (self.objects(class).count(), limit, ""),
        };
        (count > limit).then(|| Problem {
            cause: format!("class {class} has {count} objects{note}, and the limit is {limit}"),
            scopes: vec![Scope { class: Some(class), ..Scope::default() }],
        })
    }

    fn checkpoints_without_backup(&self) -> impl Iterator<Item = Problem> {
        let caches = self.objects(Class::CacheManager).map(|name| self.cache(name));
        caches.filter(|cache| cache.checkpoint_data && !cache.placement.is_pair()).map(|cache| {
            let parts = [CHECKPOINT_DATA, PRIMARY_CPU, BACKUP_CPU, LEGACY_CPU];
            Problem {
                cause: format!(
                    "CacheManager '{}' has CheckpointData T, but equal primary and backup CPUs \
                     leave it no backup; choose another BackupCPU, or CheckpointData F",
                    cache.name
                ),
                scopes: parts
                    .map(|part| scope(Class::CacheManager, &cache.name, Some(part)))
                    .into(),
            }
        })
    }

    fn key_without_certificate(&self) -> Option<Problem> {
        let is_set = |property| self.get(Class::WebServer, WEB_SERVER, property).is_some();
        (is_set(KEY_FILE) && !is_set(CERTIFICATE_FILE)).then(|| Problem {
            cause: "WebServer has a KeyFile and no CertificateFile; set CertificateFile first, \
                    or reset KeyFile"
                .to_owned(),
            scopes: [KEY_FILE, CERTIFICATE_FILE]
                .map(|part| scope(Class::WebServer, WEB_SERVER, Some(part)))
                .into(),
        })
    }

    fn missing_patterns(&self) -> impl Iterator<Item = Problem> {
        let lacks_pattern = |name: &&str| self.get(Class::QueuePattern, name, PATTERN).is_none();
        self.objects(Class::QueuePattern).filter(lacks_pattern).map(|name| Problem {
            cause: format!(
                "QueuePattern '{name}' has no pattern; set its pattern first, \
                 or remove it with 'reset object'"
            ),
            scopes: vec![scope(Class::QueuePattern, name, None)],
        })
    }

    fn undefined_instances(&self) -> impl Iterator<Item = Problem> {
        self.values(Class::QueuePattern).filter_map(|(name, property, value)| {
            let (Kind::Instance(class), Value::Text(instance)) = (property.kind, value) else {
                return None;
            };
            let choices: Vec<_> = self.instances(class).collect();
            (!choices.contains(&instance.as_str())).then(|| Problem {
                cause: format!(
                    "QueuePattern '{name}' names {class} '{instance}', which would not exist; \
                     choose from {}, or give that instance a property",
                    choices.join(", ")
                ),
                scopes: vec![
                    scope(Class::QueuePattern, name, Some(property)),
                    scope(class, instance, None),
                ],
            })
        })
    }

    /// Of two equal patterns, neither is the more specific.
    fn disagreements(&self) -> impl Iterator<Item = Problem> {
        let mut firsts = BTreeMap::new();
        self.values(Class::QueuePattern).filter_map(move |(name, property, value)| {
            let pattern = self.get(Class::QueuePattern, name, PATTERN)?.to_string();
            let (first, first_value) =
                *firsts.entry((pattern.clone(), property)).or_insert((name, value));
            (first_value != value).then(|| Problem {
                cause: format!(
                    "QueuePatterns '{first}' and '{name}' both have the pattern {pattern}, but set \
                     {} to {first_value} and to {value}; change or reset one of them",
                    property.name
                ),
                scopes: [(first, PATTERN), (first, property), (name, PATTERN), (name, property)]
                    .map(|(object, part)| scope(Class::QueuePattern, object, Some(part)))
                    .into(),
            })
        })
    }
}

fn scope(class: Class, object: &str, property: Option<&'static Property>) -> Scope {
    Scope { class: Some(class), object: Some(object.to_owned()), property }
}
