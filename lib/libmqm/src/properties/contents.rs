//! What a message handle holds: properties, a descriptor and a cursor.

use std::mem;

use client::{Message, MessageDescriptor};
use content::{Properties, Property, PropertyDescriptor, Value};

/// The start of the names of the descriptor's fields.
const ROOT: &str = "Root.";

#[derive(Default)]
pub struct Contents {
    /// A field of the descriptor is among them only if the program has set it.
    pub properties: Properties,
    /// The descriptor of the message that was got into this handle.
    pub received: Option<MessageDescriptor>,
    /// What the last put of this handle made of its descriptor.
    pub placed: Option<MessageDescriptor>,
    cursor: Option<Cursor>,
}

struct Cursor {
    pattern: String,
    path: String,
    /// Where the search for the next match starts.
    next_index: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    First,
    Next,
    UnderCursor,
}

/// A copy of a property.
pub struct Found {
    pub name: String,
    pub value: Value,
    pub descriptor: PropertyDescriptor,
}

impl Found {
    fn new(property: Property) -> Self {
        let Property { name, value, descriptor, .. } = property;
        Self { name: name.to_owned(), value: value.clone(), descriptor }
    }
}

pub fn is_descriptor_field(property: &Property) -> bool {
    property.path.starts_with(ROOT)
}

impl Contents {
    /// Replaces everything with the descriptor and the properties of `message`.
    pub fn receive(&mut self, message: &mut Message) {
        let properties = mem::take(&mut message.properties);
        *self = Self { properties, received: Some(message.descriptor), ..Self::default() };
    }

    /// `descriptor` with the fields that the program has set in this handle.
    pub fn laid_over(&self, mut descriptor: MessageDescriptor) -> MessageDescriptor {
        // It cannot fail: each field was checked when it was set.
        let _ = self.properties.copy_to_descriptor(&mut descriptor);
        descriptor
    }

    /// Moves the cursor to a property that `pattern` names.
    pub fn seek(&mut self, pattern: &str, step: Step) -> Option<Found> {
        let cursor = self.cursor.as_ref().filter(|cursor| cursor.pattern == pattern);
        let mut fields = Properties::new();
        let searched = if pattern.starts_with(ROOT) {
            let latest = self.placed.or(self.received).unwrap_or_default();
            fields.copy_from_descriptor(&self.laid_over(latest));
            &fields
        } else {
            &self.properties
        };
        let start = match (step, cursor) {
            (Step::UnderCursor, _) => {
                return searched.property(&self.cursor.as_ref()?.path).map(Found::new);
            }
            (Step::Next, Some(cursor)) => cursor.next_index,
            _ => 0,
        };
        let (index, property) =
            searched.iter().enumerate().skip(start).find(|(_, it)| it.matches(pattern))?;
        let (pattern, path) = (pattern.to_owned(), property.path.to_owned());
        self.cursor = Some(Cursor { pattern, path, next_index: index + 1 });
        Some(Found::new(property))
    }

    /// The full name of the property under the cursor, if it is still there.
    pub fn under_cursor(&self) -> Option<String> {
        Some(self.properties.property(&self.cursor.as_ref()?.path)?.path.to_owned())
    }

    /// Removes what `pattern` names, and says whether there was any. The cursor keeps its place.
    pub fn remove(&mut self, pattern: &str) -> bool {
        if let Some(cursor) = self.cursor.as_mut().filter(|it| !it.pattern.starts_with(ROOT)) {
            let passed = self.properties.iter().take(cursor.next_index);
            cursor.next_index -= passed.filter(|property| property.matches(pattern)).count();
        }
        let before = self.properties.len();
        self.properties.retain(|property| !property.matches(pattern));
        self.properties.len() < before
    }
}
