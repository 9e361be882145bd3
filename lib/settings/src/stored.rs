//! What the user set, and the edits that change it.

use std::collections::BTreeMap;
use std::iter;

use protocol::settings::DEFAULT_INSTANCE;

use crate::{Class, Property, Value};

/// One property of one object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    pub class: Class,
    pub object: String,
    pub property: &'static Property,
}

/// A part of the settings. A level that is `None` stands for all of that level.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    pub class: Option<Class>,
    pub object: Option<String>,
    pub property: Option<&'static Property>,
}

impl Scope {
    pub fn includes(&self, class: Class, object: &str) -> bool {
        agree(self.class, Some(class)) && agree(self.object.as_deref(), Some(object))
    }

    fn overlaps(&self, other: &Self) -> bool {
        agree(self.class, other.class)
            && agree(self.object.as_deref(), other.object.as_deref())
            && agree(self.property, other.property)
    }
}

fn agree<T: PartialEq>(one: Option<T>, other: Option<T>) -> bool {
    one.zip(other).is_none_or(|(one, other)| one == other)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    Set(Key, Value),
    Reset(Scope),
}

impl Edit {
    pub fn touches(&self, scope: &Scope) -> bool {
        match self {
            Self::Set(key, _) => {
                scope.includes(key.class, &key.object) && agree(scope.property, Some(key.property))
            }
            Self::Reset(reset) => reset.overlaps(scope),
        }
    }

    /// Whether the result is the same whatever was stored before.
    pub fn resets_all(&self) -> bool {
        *self == Self::Reset(Scope::default())
    }
}

type Values = BTreeMap<&'static Property, Value>;

/// An object exists for as long as it has a property.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stored {
    objects: BTreeMap<(Class, String), Values>,
}

impl Stored {
    /// The result may have [problems](Self::problems), which a later edit may mend.
    pub fn apply(&mut self, edit: &Edit) {
        match edit {
            Edit::Set(key, value) => {
                let values = self.objects.entry((key.class, key.object.clone())).or_default();
                values.insert(key.property, value.clone());
            }
            Edit::Reset(scope) => self.objects.retain(|(class, object), values| {
                if scope.includes(*class, object) {
                    values.retain(|property, _| !agree(scope.property, Some(property)));
                }
                !values.is_empty()
            }),
        }
    }

    /// The names of a class's objects, sorted.
    pub fn objects(&self, class: Class) -> impl Iterator<Item = &str> {
        self.objects.keys().filter(move |key| key.0 == class).map(|key| key.1.as_str())
    }

    pub fn get(&self, class: Class, object: &str, property: &Property) -> Option<&Value> {
        self.objects.get(&(class, object.to_owned()))?.get(property)
    }

    /// Every value of a class, with its object and property: by object, then in the table's order.
    pub(crate) fn values(
        &self,
        class: Class,
    ) -> impl Iterator<Item = (&str, &'static Property, &Value)> {
        self.objects(class).flat_map(move |object| {
            let with_value =
                move |&property| Some((object, property, self.get(class, object, property)?));
            class.properties().iter().filter_map(with_value)
        })
    }

    /// The names of a class's instances, in the order of their numbers.
    pub(crate) fn instances(&self, class: Class) -> impl Iterator<Item = &str> {
        let named = self.objects(class).filter(|&name| name != DEFAULT_INSTANCE);
        iter::once(DEFAULT_INSTANCE).chain(named)
    }
}
