//! The attributes of one object.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Changes, ObjectType, Value, ValueRef};

/// The attributes of one object. It holds only the values that were set; the table gives the rest.
///
/// # Panics
///
/// The keywords given to these methods are constants in the caller's code, never user input, so one
/// that the table lacks, or has with another kind, is a broken invariant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attributes {
    pub(crate) object_type: ObjectType,
    /// Sorted by keyword.
    pub(crate) values: Vec<(&'static str, Value)>,
}

impl Attributes {
    /// An object with every attribute at its default.
    pub const fn new(object_type: ObjectType) -> Self {
        Self { object_type, values: Vec::new() }
    }

    pub const fn object_type(&self) -> ObjectType {
        self.object_type
    }

    /// The local queue that opening this model creates. Its dates are blank, for the caller to set.
    pub fn dynamic_queue(&self) -> Self {
        assert_eq!(self.object_type, ObjectType::ModelQueue, "only a model makes dynamic queues");
        let mut queue = Self::new(ObjectType::LocalQueue);
        for row in self.object_type.attributes().iter().filter(|row| !row.effect.is_read_only()) {
            // The two types differ in some defaults, so what was never set may need copying too.
            let value = self.get(row.keyword).unwrap_or(row.default);
            if queue.get(row.keyword) != Some(value) {
                queue.set(row.keyword, value.into());
            }
        }
        queue
    }

    /// Takes every attribute that a command can set from `model`, which has the same type.
    pub fn copy_settable(&mut self, model: &Self) {
        let object_type = self.object_type;
        let is_settable = |keyword: &str| {
            object_type.attribute(keyword).is_some_and(|row| !row.effect.is_read_only())
        };
        self.values.retain(|(keyword, _)| !is_settable(keyword));
        for (keyword, value) in model.values.iter().filter(|(keyword, _)| is_settable(keyword)) {
            self.set(keyword, value.clone());
        }
    }

    /// Applies the changes of a command for this type of object.
    pub fn apply(&mut self, changes: &Changes) {
        for (keyword, value) in changes.iter() {
            self.set(keyword, value.clone());
        }
    }

    /// Sets one attribute, which may be read-only to MQSC, without checking its range.
    pub fn set(&mut self, keyword: &str, value: Value) {
        let Some(row) = self.object_type.attribute(keyword).filter(|row| row.can_hold(&value))
        else {
            panic!("{:?} has no attribute {keyword} that can hold {value:?}", self.object_type);
        };
        match self.position(keyword) {
            Ok(index) => self.values[index].1 = value,
            Err(index) => self.values.insert(index, (row.keyword, value)),
        }
    }

    /// The value that was set, or else the default; `None` if this type lacks the keyword.
    pub fn get(&self, keyword: &str) -> Option<ValueRef<'_>> {
        match self.position(keyword) {
            Ok(index) => Some(self.values[index].1.borrowed()),
            Err(_) => self.object_type.attribute(keyword).map(|row| row.default),
        }
    }

    /// A number. Use [`Self::get`] for one that may be a word instead, such as MARKINT.
    pub fn integer(&self, keyword: &str) -> i64 {
        match self.get(keyword) {
            Some(ValueRef::Integer(number)) => number,
            other => panic!("{keyword} is {other:?}, not an integer"),
        }
    }

    /// A string, which is empty when blank, or an enumeration's word.
    pub fn text(&self, keyword: &str) -> &str {
        match self.get(keyword) {
            Some(ValueRef::Text(text)) => text,
            other => panic!("{keyword} is {other:?}, not text"),
        }
    }

    /// The items of a list, such as NAMES.
    pub fn list<'a>(&'a self, keyword: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.text(keyword).split(',').filter(|item| !item.is_empty())
    }

    /// Whether a keyword that stands alone is on: `flag("SHARE")` is false after NOSHARE.
    pub fn flag(&self, keyword: &str) -> bool {
        match self.get(keyword) {
            Some(ValueRef::Flag(on)) => on,
            other => panic!("{keyword} is {other:?}, not a flag"),
        }
    }

    fn position(&self, keyword: &str) -> Result<usize, usize> {
        self.values.binary_search_by(|(held, _)| (*held).cmp(keyword))
    }
}

// Going through the stored form checks what arrives against the table.
impl Serialize for Attributes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_stored().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Attributes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_stored(&Vec::<u8>::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
