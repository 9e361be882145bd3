//! The properties of one message.

use indexmap::IndexMap;
use libmqm_sys as mq;
use mqi::{MessageDescriptor, Reason};

use super::fields::{self, Field};
use super::{Value, name};

/// The most properties that one message may have.
pub const MAX_PROPERTIES: usize = 8192;

pub(super) const TOO_BIG: Reason = Reason(mq::MQRC_PROPERTIES_TOO_BIG);

/// How a property is to be treated: the fields of an MQPD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PropertyDescriptor {
    /// One of `MQPD_SUPPORT_*`.
    pub support: i32,
    /// `MQPD_NO_CONTEXT` or `MQPD_USER_CONTEXT`.
    pub context: i32,
    /// Any of `MQCOPY_*`: the kinds of message that inherit the property.
    pub copy_options: i32,
}

impl Default for PropertyDescriptor {
    fn default() -> Self {
        Self {
            support: mq::MQPD_SUPPORT_OPTIONAL,
            context: mq::MQPD_NO_CONTEXT,
            copy_options: mq::MQCOPY_DEFAULT,
        }
    }
}

impl PropertyDescriptor {
    fn is_valid(self) -> bool {
        let supports = [
            mq::MQPD_SUPPORT_OPTIONAL,
            mq::MQPD_SUPPORT_REQUIRED,
            mq::MQPD_SUPPORT_REQUIRED_IF_LOCAL,
        ];
        supports.contains(&self.support)
            && [mq::MQPD_NO_CONTEXT, mq::MQPD_USER_CONTEXT].contains(&self.context)
            && self.copy_options & !(mq::MQCOPY_ALL | mq::MQCOPY_DEFAULT | mq::MQCOPY_REPLY) == 0
    }
}

/// One of a message's [`Properties`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Property<'a> {
    /// The usual name: `colour` for `usr.colour`, and `JMSType` for `mcd.Type`.
    pub name: &'a str,
    /// The name in full, from its folder on.
    pub path: &'a str,
    pub value: &'a Value,
    pub descriptor: PropertyDescriptor,
}

impl<'a> Property<'a> {
    fn new((path, (value, descriptor)): (&'a String, &'a (Value, PropertyDescriptor))) -> Self {
        Self { name: name::short(path), path, value, descriptor: *descriptor }
    }

    /// Whether `pattern` names this property. A `%` at its end stands for any text, but only a
    /// pattern that starts with `Root.` finds the fields of the descriptor.
    pub fn matches(&self, pattern: &str) -> bool {
        match pattern.strip_suffix('%') {
            None => self.path == name::path(pattern),
            Some(prefix) if prefix.contains('.') => self.path.starts_with(prefix),
            Some(prefix) => self.name.starts_with(prefix) && !self.is_descriptor_field(),
        }
    }

    pub(super) fn is_descriptor_field(&self) -> bool {
        self.path.starts_with(fields::PREFIX)
    }
}

/// Named values that travel with a message, in the order in which they were first set.
///
/// `colour` and `usr.colour` are the same name, as are `JMSType` and `mcd.Type`. Equality ignores
/// the order, because a message keeps the properties of each folder together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Properties(IndexMap<String, (Value, PropertyDescriptor)>);

impl Properties {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds or replaces a property. Fails with 2442 for a name that IBM MQ would refuse.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) -> Result<(), Reason> {
        self.set_with(name, value, PropertyDescriptor::default())
    }

    /// As [`set`](Self::set), with a descriptor of the caller's choice.
    pub fn set_with(
        &mut self,
        name: &str,
        value: impl Into<Value>,
        descriptor: PropertyDescriptor,
    ) -> Result<(), Reason> {
        let (path, value) = (name::checked_path(name)?, value.into());
        if !descriptor.is_valid() {
            return Err(Reason(mq::MQRC_PD_ERROR));
        }
        if let Some(field) = Field::at(&path) {
            field.write(&mut MessageDescriptor::default(), &value)?;
        }
        if !self.0.contains_key(&path) {
            let holds = |group: &str, member: &str| {
                member.strip_prefix(group).is_some_and(|rest| rest.starts_with('.'))
            };
            if self.0.keys().any(|other| holds(other, &path) || holds(&path, other)) {
                return Err(Reason(mq::MQRC_MIXED_CONTENT_NOT_ALLOWED));
            }
            if self.len() >= MAX_PROPERTIES {
                return Err(TOO_BIG);
            }
        }
        self.0.insert(path, (value, descriptor));
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.property(name).map(|property| property.value)
    }

    /// As [`get`](Self::get), with the property's names and descriptor.
    pub fn property(&self, name: &str) -> Option<Property<'_>> {
        self.0.get_key_value(&*name::path(name)).map(Property::new)
    }

    pub fn remove(&mut self, name: &str) -> Option<Value> {
        self.0.shift_remove(&*name::path(name)).map(|(value, _)| value)
    }

    /// Removes the properties for which `keeps` is false.
    pub fn retain(&mut self, mut keeps: impl FnMut(Property<'_>) -> bool) {
        self.0.retain(|path, entry| keeps(Property::new((path, entry))));
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Property<'_>> + ExactSizeIterator {
        self.0.iter().map(Property::new)
    }

    /// The properties that `pattern` names: see [`Property::matches`].
    pub fn matching<'a>(&'a self, pattern: &str) -> impl Iterator<Item = Property<'a>> {
        self.iter().filter(move |property| property.matches(pattern))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds all of `other`, whose values replace those of the same name.
    pub fn merge(&mut self, other: &Self) {
        self.0.extend(other.0.clone());
    }

    /// Sets a `Root.MQMD.*` property from each field of `descriptor`.
    pub fn copy_from_descriptor(&mut self, descriptor: &MessageDescriptor) {
        self.0.extend(Field::all().map(|field| {
            let path = [fields::PREFIX, field.name].concat();
            (path, (field.read(descriptor), PropertyDescriptor::default()))
        }));
    }

    /// Sets each field of `descriptor` for which there is a `Root.MQMD.*` property.
    pub fn copy_to_descriptor(&self, descriptor: &mut MessageDescriptor) -> Result<(), Reason> {
        self.iter()
            .filter_map(|property| Some((Field::at(property.path)?, property.value)))
            .try_for_each(|(field, value)| field.write(descriptor, value))
    }

    /// Adds an element of a header, where the first of each name counts.
    pub(super) fn add_element(&mut self, path: &str, value: Value, descriptor: PropertyDescriptor) {
        self.0.entry(path.to_owned()).or_insert((value, descriptor));
    }
}
