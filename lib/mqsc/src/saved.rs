//! From what DISPLAY shows of an object to the command that makes it again.

use crate::grammar;
use crate::objects::{naming, required};
use crate::{Attributes, Datum, Item, Kind, Namespace, ObjectType, Value, quoted};

/// An object, a channel rule or an authority record, as a queue manager has shown it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Saved {
    pub name: String,
    pub attributes: Attributes,
}

/// What a command says of a saved object.
#[derive(Clone, Copy)]
pub enum Detail<'a> {
    All,
    /// What differs from the table's default, or from this default object's.
    Changed(Option<&'a Attributes>),
}

impl Saved {
    /// Reads a line of [`Item`]s about an object in one of `namespaces`.
    pub fn read(line: &str, namespaces: &[Namespace]) -> Option<Self> {
        let items = Item::read_line(line);
        let (Item { datum: Datum::Text(name, _), .. }, items) = items.split_first()? else {
            return None;
        };
        let types = ObjectType::EVERY.iter().filter(|it| namespaces.contains(&it.namespace()));
        let object_type = match Vec::from_iter(types)[..] {
            [only] => only,
            ref types => *types.iter().find(|it| items.iter().any(|item| names_type(item, it)))?,
        };
        let mut attributes = Attributes::new(*object_type);
        for item in items {
            let Some(row) = object_type.attribute(&item.keyword) else { continue };
            // The MQI lets in text that MQSC does not, and that must not spoil the whole script.
            if let (Kind::Text { .. }, Datum::Text(text, _)) = (row.kind, &item.datum) {
                attributes.set(row.keyword, text.as_str().into());
                continue;
            }
            let spelled = row.spell(&item.datum).and_then(|text| grammar::split(&text).ok());
            let value = spelled.and_then(|spelled| match (row.kind, spelled.first()?) {
                (Kind::Flag, flag) => Some(Value::Flag(flag.keyword == row.keyword)),
                (kind, parameter) => parameter.value(kind).ok(),
            });
            match value {
                Some(value) => attributes.set(row.keyword, value),
                None if row.effect.is_read_only() => {}
                None => return None,
            }
        }
        Some(Self { name: name.clone(), attributes })
    }

    /// Whether an application made it, so that it is no part of the configuration.
    pub fn is_dynamic(&self) -> bool {
        match self.attributes.object_type() {
            ObjectType::LocalQueue => self.attributes.text("DEFTYPE") != "PREDEFINED",
            ObjectType::Subscription => self.attributes.text("SUBTYPE") != "ADMIN",
            _ => false,
        }
    }

    /// The command's verb and object, and then each of its parameters.
    pub fn command(&self, detail: Detail) -> Vec<String> {
        let (object_type, name) = (self.attributes.object_type(), quoted(&self.name));
        let word = object_type.keyword();
        let (head, tail) = match (object_type.namespace(), naming(object_type)) {
            (Namespace::Manager, _) => (vec!["ALTER QMGR".to_owned()], None),
            (Namespace::AuthorityRecord, _) => return self.authority_command(),
            (Namespace::ChannelRule, _) => (
                vec![format!("SET CHLAUTH({name})"), format!("TYPE({word})")],
                Some("ACTION(REPLACE)"),
            ),
            (_, Some((object, keyword))) => (
                vec![format!("DEFINE {object}({name})"), format!("{keyword}({word})")],
                Some("REPLACE"),
            ),
            (_, None) => (vec![format!("DEFINE {word}({name})")], Some("REPLACE")),
        };
        let rows = object_type.attributes().iter();
        let parameters = rows.filter(|row| !row.effect.is_read_only()).filter_map(|row| {
            let value = self.attributes.get(row.keyword)?;
            let is_said = match detail {
                _ if self.is_derived(row.keyword) => false,
                Detail::All => true,
                Detail::Changed(model) => {
                    value != row.default
                        || model.is_some_and(|model| model.get(row.keyword) != Some(value))
                        || required(object_type).contains(&row.keyword)
                        // A new queue manager's is not the table's.
                        || row.keyword == "CONNAUTH"
                }
            };
            is_said.then(|| spell(row.keyword, row.kind, value.into()))
        });
        head.into_iter().chain(parameters).chain(tail.map(str::to_owned)).collect()
    }

    /// What the queue manager chooses for a subscription, and will choose afresh.
    fn is_derived(&self, keyword: &str) -> bool {
        let text = |keyword| self.attributes.text(keyword);
        match (self.attributes.object_type(), keyword) {
            (ObjectType::Subscription, "DEST" | "DESTQMGR") => text("DESTCLAS") == "MANAGED",
            (ObjectType::Subscription, "DESTCORL") => text("DESTCORL") == text("SUBID"),
            _ => false,
        }
    }

    fn authority_command(&self) -> Vec<String> {
        let text = |keyword| self.attributes.text(keyword);
        vec![
            "SET AUTHREC".to_owned(),
            format!("PROFILE({})", quoted(&self.name)),
            format!("{}({})", text("ENTTYPE"), quoted(text("ENTITY"))),
            format!("OBJTYPE({})", text("OBJTYPE")),
            format!("AUTHADD({})", text("AUTHLIST")),
        ]
    }
}

fn names_type(item: &Item, object_type: &ObjectType) -> bool {
    let is_about_type = ["TYPE", "CHLTYPE", "AUTHTYPE"].contains(&item.keyword.as_str());
    is_about_type
        && match object_type.attribute(&item.keyword) {
            Some(row) => row.datum(&row.default.into()) == item.datum,
            None => matches!(&item.datum, Datum::Text(word, _) if word == object_type.keyword()),
        }
}

fn spell(keyword: &str, kind: Kind, value: Value) -> String {
    let inside = match (kind, value) {
        (_, Value::Flag(on)) => return format!("{}{keyword}", if on { "" } else { "NO" }),
        (_, Value::Integer(number)) => number.to_string(),
        (_, Value::Text(text)) if text.is_empty() => quoted(" "),
        (Kind::List { .. }, Value::Text(list)) => {
            Vec::from_iter(list.split(',').map(quoted)).join(",")
        }
        (Kind::Text { .. } | Kind::Name, Value::Text(text)) => quoted(&text),
        (_, Value::Text(word)) => word,
    };
    format!("{keyword}({inside})")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_no_command_can_hold_is_still_read() {
        let line = "SUB + 0 T 0 S\tUSERDATA - 0 T 0 \u{FFFD}";
        let saved = Saved::read(line, &[Namespace::Subscription]).unwrap();
        assert_eq!(saved.attributes.text("USERDATA"), "\u{FFFD}");
    }
}
