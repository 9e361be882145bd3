//! DEFINE, ALTER, DELETE and DISPLAY of every type of object but queues and the queue manager.

use std::fmt;

use mqi::QueueName;

use crate::error::{alternatives, reject};
use crate::grammar::Parameter;
use crate::parameters::Parameters;
use crate::table::{auth_info, channel, programs, topic};
use crate::view::{OBJECT, TypeWord, View};
use crate::{
    Changes, Command, Display, NamePattern, Namespace, ObjectType, Response, SyntaxError,
    printable, vocabulary,
};

const CHANNEL_NAME_BYTES: usize = 20;
const SUBSCRIPTION_NAME_BYTES: usize = 10_240;

/// The types that MQSC names with one word.
struct Family {
    view: View,
    /// What IBM's messages call one.
    noun: &'static str,
    /// The numbers of the messages that say created, changed and deleted.
    messages: [u16; 3],
}

#[rustfmt::skip]
static FAMILIES: &[Family] = &[
    Family { noun: "channel", messages: [8014, 8016, 8015], view: View {
        heading: "AMQ8414I: Display Channel details.", name_keyword: "CHANNEL",
        type_word: TypeWord::Row("CHLTYPE"), types: ObjectType::CHANNELS, rows: channel::OF_ANY,
        selectors: &["CLUSNL", "CLUSTER"], ..OBJECT
    } },
    Family { noun: "authentication information object", messages: [8563, 8567, 8564], view: View {
        heading: "AMQ8566I: Display authentication information details.", name_keyword: "AUTHINFO",
        type_word: TypeWord::Row("AUTHTYPE"), types: ObjectType::AUTH_INFOS,
        rows: auth_info::OF_ANY, ..OBJECT
    } },
    Family { noun: "listener", messages: [8626, 8623, 8628], view: View {
        heading: "AMQ8630I: Display listener information details.", name_keyword: "LISTENER",
        types: &[ObjectType::Listener], rows: programs::LISTENER, selectors: &["TRPTYPE"], ..OBJECT
    } },
    Family { noun: "namelist", messages: [8552, 8551, 8553], view: View {
        heading: "AMQ8550I: Display namelist details.", name_keyword: "NAMELIST",
        types: &[ObjectType::Namelist], rows: programs::NAMELIST, ..OBJECT
    } },
    Family { noun: "process", messages: [8010, 8012, 8011], view: View {
        heading: "AMQ8407I: Display Process details.", name_keyword: "PROCESS",
        types: &[ObjectType::Process], rows: programs::PROCESS, ..OBJECT
    } },
    Family { noun: "service", messages: [8625, 8624, 8627], view: View {
        heading: "AMQ8629I: Display service information details.", name_keyword: "SERVICE",
        types: &[ObjectType::Service], rows: programs::SERVICE, ..OBJECT
    } },
    Family { noun: "topic", messages: [8690, 8691, 8692], view: View {
        heading: "AMQ8633I: Display topic details.", name_keyword: "TOPIC",
        type_word: TypeWord::Row("TYPE"), types: &[ObjectType::Topic], rows: topic::TOPIC,
        selectors: &["CLUSTER", "TYPE"], ..OBJECT
    } },
    Family { noun: "subscription", messages: [8094, 8098, 8095], view: View {
        heading: "AMQ8096I: IBM MQ subscription inquired.", name_keyword: "SUB",
        types: &[ObjectType::Subscription], rows: topic::SUBSCRIPTION, always: &["SUBID"],
        selectors: &["DURABLE", "SUBTYPE"], ..OBJECT
    } },
];

/// What a DEFINE without LIKE must give.
const REQUIRED: &[(ObjectType, &[&str])] = &[
    (ObjectType::SenderChannel, &["CONNAME", "XMITQ"]),
    (ObjectType::ServerChannel, &["XMITQ"]),
    (ObjectType::RequesterChannel, &["CONNAME"]),
    (ObjectType::ClientConnectionChannel, &["CONNAME"]),
    (ObjectType::ClusterSenderChannel, &["CONNAME"]),
    (ObjectType::Topic, &["TOPICSTR"]),
];

const FAMILIAR: &str = "only the objects of a family are read and answered for here";

impl Family {
    fn named(object: &Parameter) -> &'static Self {
        let keyword = vocabulary::object_type(&object.keyword);
        FAMILIES.iter().find(|family| family.view.name_keyword == keyword).expect(FAMILIAR)
    }

    fn of(namespace: Namespace) -> Option<&'static Self> {
        let holds = |family: &&Self| family.view.types.iter().any(|it| it.namespace() == namespace);
        FAMILIES.iter().find(holds)
    }

    /// The keyword that chooses among several types: CHLTYPE or AUTHTYPE.
    fn type_keyword(&self) -> Option<&'static str> {
        match self.view.type_word {
            TypeWord::Row(keyword) if self.view.types.len() > 1 => Some(keyword),
            _ => None,
        }
    }

    fn type_words(&self) -> Vec<&'static str> {
        self.view.types.iter().map(|object_type| object_type.keyword()).collect()
    }

    fn read_type(&self, parameters: &mut Parameters) -> Result<ObjectType, SyntaxError> {
        let Some(keyword) = self.type_keyword() else { return Ok(self.view.types[0]) };
        let words = self.type_words();
        let chosen = parameters.take_choice(keyword, &words)?;
        match self.view.types.iter().find(|object_type| Some(object_type.keyword()) == chosen) {
            Some(object_type) => Ok(*object_type),
            None => reject!("{keyword} is needed, with {}", alternatives(&words)),
        }
    }
}

impl Namespace {
    /// The word for these objects in a command, if DEFINE makes them and they are not queues.
    pub fn keyword(self) -> Option<&'static str> {
        Family::of(self).map(|family| family.view.name_keyword)
    }
}

pub(crate) fn required(object_type: ObjectType) -> &'static [&'static str] {
    REQUIRED.iter().find(|row| row.0 == object_type).map_or(&[], |row| row.1)
}

/// For a type that shares its word with others: that word, and the keyword that tells them apart.
pub(crate) fn naming(object_type: ObjectType) -> Option<(&'static str, &'static str)> {
    let family = Family::of(object_type.namespace())?;
    Some((family.view.name_keyword, family.type_keyword()?))
}

pub(crate) fn define(object: &Parameter, mut rest: Parameters) -> Result<Command, SyntaxError> {
    let object_type = Family::named(object).read_type(&mut rest)?;
    let namespace = object_type.namespace();
    let name = object.object_name(namespace)?;
    let like = rest.take("LIKE").map(|like| like.object_name(namespace)).transpose()?;
    let replace = rest.take_switch("REPLACE", "NOREPLACE")?;
    let changes = Changes::read(object_type, rest)?;
    for needed in required(object_type).iter().filter(|_| like.is_none()) {
        if !changes.iter().any(|(keyword, _)| keyword == *needed) {
            reject!("a {} needs {needed}, or LIKE", object_type.keyword());
        }
    }
    Ok(Command::DefineObject { object_type, name, like, replace, changes })
}

pub(crate) fn alter(object: &Parameter, mut rest: Parameters) -> Result<Command, SyntaxError> {
    let object_type = Family::named(object).read_type(&mut rest)?;
    let name = object.object_name(object_type.namespace())?;
    Ok(Command::AlterObject { object_type, name, changes: Changes::read(object_type, rest)? })
}

pub(crate) fn delete(object: &Parameter, mut rest: Parameters) -> Result<Command, SyntaxError> {
    let mut namespace = Family::named(object).view.types[0].namespace();
    if namespace == Namespace::Channel
        && rest.take_choice("CHLTABLE", &["QMGRTBL", "CLNTTBL"])? == Some("CLNTTBL")
    {
        namespace = Namespace::ClientChannel;
    }
    let name = object.object_name(namespace)?;
    let ignore_missing = rest.take_choice("IGNSTATE", &["YES", "NO"])? == Some("YES");
    if namespace == Namespace::Topic {
        rest.take_choice("AUTHREC", &["YES", "NO"])?;
    }
    rest.finish()?;
    Ok(Command::DeleteObject { namespace, name, ignore_missing })
}

pub(crate) fn display(object: &Parameter, mut rest: Parameters) -> Result<Command, SyntaxError> {
    let family = Family::named(object);
    let pattern = NamePattern::read(object)?;
    let words = [&["ALL"], &family.type_words()[..]].concat();
    let mut only = Vec::new();
    for keyword in family.type_keyword().into_iter().flat_map(|keyword| [keyword, "TYPE"]) {
        only.extend(rest.take_type(keyword, &words)?);
    }
    let mut display = Display::read(&family.view, pattern, rest)?;
    only.iter().for_each(|only| display.keep_type(only));
    Ok(Command::DisplayObjects(display))
}

impl Parameter {
    /// The value, as the name of an object in `namespace`.
    pub fn object_name(&self, namespace: Namespace) -> Result<String, SyntaxError> {
        let name = self.only_word().map_or("", |word| word.trimmed());
        match namespace {
            Namespace::Subscription if (1..=SUBSCRIPTION_NAME_BYTES).contains(&name.len()) => {}
            Namespace::Subscription => {
                return Err(self.needs(&format!("a name of 1 to {SUBSCRIPTION_NAME_BYTES} bytes")));
            }
            Namespace::Channel | Namespace::ClientChannel
                if name.len() > CHANNEL_NAME_BYTES || name.parse::<QueueName>().is_err() =>
            {
                return Err(self.needs(&format!(
                    "a name of 1 to {CHANNEL_NAME_BYTES} characters from A-Z a-z 0-9 . _ / %"
                )));
            }
            _ => _ = self.queue_name()?,
        }
        Ok(name.to_owned())
    }
}

impl Response {
    pub fn object_created(namespace: Namespace, name: &str) -> Self {
        Self::object_edited(namespace, name, 0, "created")
    }

    pub fn object_changed(namespace: Namespace, name: &str) -> Self {
        Self::object_edited(namespace, name, 1, "changed")
    }

    pub fn object_deleted(namespace: Namespace, name: &str) -> Self {
        Self::object_edited(namespace, name, 2, "deleted")
    }

    /// The name belongs to an object of another type than the command's.
    pub fn other_type(name: impl fmt::Display, actual: ObjectType) -> Self {
        let actual = actual.keyword();
        Self::failed(format!("AMQ8151E: IBM MQ object has different type. {name} is a {actual}."))
    }

    fn object_edited(namespace: Namespace, name: &str, message: usize, verb: &str) -> Self {
        let Family { noun, messages, .. } = Family::of(namespace).expect(FAMILIAR);
        Self::done(format!(
            "AMQ{}I: IBM MQ {noun} {verb}. [{}]",
            messages[message],
            printable(name)
        ))
    }
}
