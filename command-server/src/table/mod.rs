//! Each PCF command, and the MQSC that it stands for.

mod control;
mod objects;
mod security;
mod status;

use libmqm_sys::pcf::*;
use libmqm_sys::*;
use mqsc::{Datum, Item, ObjectType, quoted};

pub use self::objects::Family;
use crate::request::Parameters;
use crate::wire::Fault;

#[derive(Clone, Copy)]
pub struct Command {
    pub number: i32,
    /// The verb, and the type of object unless a family gives that.
    pub mqsc: &'static str,
    pub name: Name,
    /// Its parameters besides the name and the attributes.
    pub terms: &'static [Term],
    pub action: Action,
    /// The reason when there is no such object.
    pub missing: i32,
    /// Makes up for where PCF's reply is not MQSC's in other words.
    pub amend: fn(&mut Vec<Item>),
}

#[derive(Clone, Copy)]
pub enum Action {
    Plain,
    /// It sets attributes. `like` names the object to copy.
    Edit {
        family: &'static Family,
        like: Option<i32>,
    },
    /// There is a reply for each object. `list` lists the attributes wanted.
    Inquire {
        list: i32,
    },
    /// One reply lists the objects.
    Names {
        names: i32,
        types: Option<i32>,
    },
    Escape,
}

#[derive(Clone, Copy)]
pub struct Name {
    pub selector: i32,
    pub width: usize,
    /// Gives the MQSC that follows the type of object.
    pub read: fn(&Command, &mut Parameters) -> Result<String, Fault>,
}

/// A parameter that is a keyword of the command.
#[derive(Clone, Copy)]
pub struct Term {
    pub selector: i32,
    /// Blank if its words are keywords themselves.
    pub keyword: &'static str,
    pub form: Form,
    /// The reason for a value that is none of its words.
    pub not_valid: i32,
}

#[derive(Clone, Copy)]
pub enum Form {
    Number,
    Text,
    /// A blank word leaves the keyword out.
    Words(&'static [(i32, &'static str)]),
    /// As this attribute of that type. The number means any, and leaves the keyword out.
    Like(ObjectType, &'static str, Option<i32>),
    Ignored,
}

pub fn find(number: i32) -> Option<Command> {
    let others = [control::COMMANDS, security::COMMANDS, status::COMMANDS].into_iter().flatten();
    objects::commands().chain(others.copied()).find(|command| command.number == number)
}

pub fn required_text(parameters: &mut Parameters, selector: i32) -> Result<String, Fault> {
    parameters.take_text(selector)?.ok_or(Fault::at(MQRCCF_PARM_COUNT_TOO_SMALL, selector))
}

const fn plain(number: i32, mqsc: &'static str, name: Name, terms: &'static [Term]) -> Command {
    let (action, missing) = (Action::Plain, MQRC_UNKNOWN_OBJECT_NAME);
    Command { number, mqsc, name, terms, action, missing, amend: |_| {} }
}

impl Command {
    const fn doing(self, action: Action) -> Self {
        Self { action, ..self }
    }

    const fn listing(self, list: i32) -> Self {
        self.doing(Action::Inquire { list })
    }

    const fn or_else(self, missing: i32) -> Self {
        Self { missing, ..self }
    }

    const fn amended(self, amend: fn(&mut Vec<Item>)) -> Self {
        Self { amend, ..self }
    }
}

const fn named(selector: i32, width: usize) -> Name {
    Name { selector, width, read: read_name }
}

/// The request has no name, though the reply may.
const fn unnamed(selector: i32) -> Name {
    Name { selector, width: 48, read: |_, _| Ok(String::new()) }
}

fn read_name(command: &Command, parameters: &mut Parameters) -> Result<String, Fault> {
    Ok(format!("({})", quoted(&required_text(parameters, command.name.selector)?)))
}

const MANAGER: Name = unnamed(MQCA_Q_MGR_NAME);
const QUEUE: Name = named(MQCA_Q_NAME, 48);
const CHANNEL: Name = named(MQCACH_CHANNEL_NAME, 20);
const LISTENER: Name = named(MQCACH_LISTENER_NAME, 48);
const SERVICE: Name = named(MQCA_SERVICE_NAME, 48);
const TOPIC_STRING: Name = named(MQCA_TOPIC_STRING, 0);

const SUBSCRIPTION: Name = Name {
    read: |command, parameters| match parameters.take(MQBACF_SUB_ID) {
        Some(Datum::Bytes(id)) => Ok(format!(" SUBID({})", quoted(&mqsc::hex(&id)))),
        _ => read_name(command, parameters),
    },
    ..named(MQCACF_SUB_NAME, 0)
};

/// An identifier is EXTCONN, which all connections share, and then CONN.
const CONNECTION: Name = Name {
    read: |_, parameters| {
        let own = |id: &[u8]| mqsc::hex(id.get(16..).unwrap_or_default());
        match [MQBACF_CONNECTION_ID, MQBACF_GENERIC_CONNECTION_ID].map(|it| parameters.take(it)) {
            [Some(Datum::Bytes(id)), None] if id.len() == 24 => Ok(format!("('{}')", own(&id))),
            [None, Some(Datum::Bytes(id))] if id.iter().all(|&byte| byte == 0) => {
                Ok("('*')".to_owned())
            }
            [None, Some(Datum::Bytes(id))] => Ok(format!("('{}*')", own(&id))),
            _ => Err(Fault::at(MQRCCF_CONNECTION_ID_ERROR, MQBACF_CONNECTION_ID)),
        }
    },
    ..named(MQBACF_CONNECTION_ID, 0)
};

const fn term(selector: i32, keyword: &'static str, form: Form) -> Term {
    Term { selector, keyword, form, not_valid: MQRCCF_PARM_VALUE_ERROR }
}

const fn text(selector: i32, keyword: &'static str) -> Term {
    term(selector, keyword, Form::Text)
}

const fn words(
    selector: i32,
    keyword: &'static str,
    words: &'static [(i32, &'static str)],
) -> Term {
    term(selector, keyword, Form::Words(words))
}

const fn ignored(selector: i32) -> Term {
    term(selector, "", Form::Ignored)
}

impl Term {
    const fn or_else(self, not_valid: i32) -> Self {
        Self { not_valid, ..self }
    }
}

const IGNORE_STATE: Term =
    words(MQIACF_IGNORE_STATE, "IGNSTATE", &[(MQIS_NO, ""), (MQIS_YES, "YES")]);

const DURABLE: Term = words(
    MQIACF_DURABLE_SUBSCRIPTION,
    "DURABLE",
    &[(MQSUB_DURABLE_ALL, ""), (MQSUB_DURABLE_YES, "YES"), (MQSUB_DURABLE_NO, "NO")],
);

const SUBSCRIPTION_TYPE: Term = words(
    MQIACF_SUB_TYPE,
    "SUBTYPE",
    &[
        (MQSUBTYPE_ALL, "ALL"),
        (MQSUBTYPE_USER, "USER"),
        (MQSUBTYPE_ADMIN, "ADMIN"),
        (MQSUBTYPE_API, "API"),
        (MQSUBTYPE_PROXY, "PROXY"),
    ],
);
