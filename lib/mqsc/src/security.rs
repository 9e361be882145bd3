//! The commands for channel rules and authority records, and REFRESH SECURITY.

use std::net::IpAddr;

use crate::error::{alternatives, reject};
use crate::grammar::Parameter;
use crate::parameters::Parameters;
use crate::table::security::{ANY_RULE, AUTHORITIES, AUTHORITY_RECORD, OBJECT_CLASSES, USER_BYTES};
use crate::view::{OBJECT, TypeWord, View};
use crate::{
    Attributes, Changes, Command, Display, Kind, NamePattern, ObjectType, SyntaxError, Value,
};

const ENTITIES_MAX: usize = 64;
const NAME_BYTES: usize = 48;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SecurityCommand {
    SetRule(RuleEdit),
    DisplayRules {
        display: Display,
        profile: String,
        matching: RuleMatch,
    },
    /// The lists have commas between their words.
    SetAuthority {
        target: AuthorityTarget,
        add: String,
        remove: String,
    },
    DeleteAuthority {
        target: AuthorityTarget,
        ignore_missing: bool,
    },
    DisplayAuthority {
        display: Display,
        target: AuthorityTarget,
        matching: AuthorityMatch,
    },
    /// The target has one entity and a type.
    DisplayEntityAuthority {
        display: Display,
        target: AuthorityTarget,
    },
    Refresh {
        includes_authentication: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleEdit {
    pub profile: String,
    pub action: RuleAction,
    pub rule: Attributes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleAction {
    Add,
    Replace,
    Remove,
    RemoveAll,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RuleMatch {
    /// The profiles that the given one matches.
    Generic,
    Exact,
    /// The profiles that match the given channel.
    All,
    RunCheck(Box<Probe>),
}

/// A caller to try the rules on. What was not given is blank.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Probe {
    pub address: IpAddr,
    pub user: String,
    pub queue_manager: String,
    pub subject: String,
    pub issuer: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuthorityTarget {
    pub profile: Option<String>,
    pub object_type: Option<&'static str>,
    pub entities: Vec<Entity>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AuthorityMatch {
    Profile,
    Exact,
    /// As `Profile`, and a principal's groups count too.
    Membership,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entity {
    /// PRINCIPAL or GROUP.
    pub kind: &'static str,
    pub name: String,
}

impl Entity {
    pub fn principal(name: &str) -> Self {
        Self { kind: "PRINCIPAL", name: name.to_owned() }
    }

    pub fn group(name: &str) -> Self {
        Self { kind: "GROUP", name: name.to_owned() }
    }
}

static RULES: View = View {
    heading: "AMQ8878I: Display channel authentication record details.",
    name_keyword: "CHLAUTH",
    type_word: TypeWord::Row("TYPE"),
    types: ObjectType::CHANNEL_RULES,
    rows: ANY_RULE,
    always: &[
        "ADDRESS", "ADDRLIST", "CHCKCLNT", "CLNTUSER", "MCAUSER", "QMNAME", "SSLCERTI", "SSLPEER",
        "USERLIST", "USERSRC", "WARN",
    ],
    missing: Some("AMQ8884E: Channel authentication record not found."),
    ..OBJECT
};

const RECORDS: View = View {
    heading: "AMQ8864I: Display authority record details.",
    name_keyword: "PROFILE",
    types: &[ObjectType::AuthorityRecord],
    rows: AUTHORITY_RECORD,
    brief_when_generic: false,
    missing: Some("AMQ8459I: Not found."),
    ..OBJECT
};

static ENTITY_AUTHORITY: View = View {
    heading: "AMQ8866I: Display entity authority details.",
    name_keyword: "OBJNAME",
    ..RECORDS
};

type Read = Result<Command, SyntaxError>;

impl From<SecurityCommand> for Command {
    fn from(command: SecurityCommand) -> Self {
        Self::Security(command)
    }
}

pub(crate) fn set_rule(object: &Parameter, mut rest: Parameters) -> Read {
    let (profile, words) = (profile(object, "*")?, rule_types());
    let chosen = rest.take_choice("TYPE", &words)?;
    let Some(&rule_type) = RULES.types.iter().find(|it| Some(it.keyword()) == chosen) else {
        reject!("TYPE is needed, with {}", alternatives(&words));
    };
    let action = match rest.take_choice("ACTION", &["ADD", "REPLACE", "REMOVE", "REMOVEALL"])? {
        Some("REPLACE") => RuleAction::Replace,
        Some("REMOVE") => RuleAction::Remove,
        Some("REMOVEALL") => RuleAction::RemoveAll,
        _ => RuleAction::Add,
    };
    let mut rule = Attributes::new(rule_type);
    rule.apply(&Changes::read(rule_type, rest)?);
    Ok(SecurityCommand::SetRule(RuleEdit { profile, action, rule }).into())
}

pub(crate) fn display_rules(object: &Parameter, mut rest: Parameters) -> Read {
    let profile = profile(object, "*")?;
    let only = rest.take_type("TYPE", &[&["ALL"], &rule_types()[..]].concat())?;
    let matching = match rest.take_choice("MATCH", &["GENERIC", "EXACT", "ALL", "RUNCHECK"])? {
        Some("EXACT") => RuleMatch::Exact,
        Some("ALL") => RuleMatch::All,
        Some("RUNCHECK") if profile.contains('*') => reject!("MATCH(RUNCHECK) needs one channel"),
        Some("RUNCHECK") => RuleMatch::RunCheck(Box::new(probe(&mut rest)?)),
        _ => RuleMatch::Generic,
    };
    let mut display = Display::read(&RULES, NamePattern::any(), rest)?;
    only.iter().for_each(|only| display.keep_type(only));
    Ok(SecurityCommand::DisplayRules { display, profile, matching }.into())
}

pub(crate) fn set_authority(object: &Parameter, mut rest: Parameters) -> Read {
    let target = target(object, "PROFILE", &mut rest)?;
    let add = take_text(&mut rest, "AUTHADD", Kind::Choices(AUTHORITIES))?;
    let remove = take_text(&mut rest, "AUTHRMV", Kind::Choices(AUTHORITIES))?;
    rest.finish()?;
    if add.is_empty() && remove.is_empty() {
        reject!("AUTHADD or AUTHRMV is needed");
    }
    Ok(SecurityCommand::SetAuthority { target, add, remove }.into())
}

pub(crate) fn delete_authority(object: &Parameter, mut rest: Parameters) -> Read {
    let target = target(object, "PROFILE", &mut rest)?;
    let ignore_missing = rest.take_choice("IGNSTATE", &["YES", "NO"])? == Some("YES");
    rest.finish()?;
    Ok(SecurityCommand::DeleteAuthority { target, ignore_missing }.into())
}

pub(crate) fn display_authority(object: &Parameter, mut rest: Parameters) -> Read {
    let target = target(object, "PROFILE", &mut rest)?;
    let matching = match rest.take_choice("MATCH", &["PROFILE", "EXACT", "MEMBERSHIP"])? {
        Some("EXACT") => AuthorityMatch::Exact,
        Some("MEMBERSHIP") => AuthorityMatch::Membership,
        _ => AuthorityMatch::Profile,
    };
    let display = Display::read(&RECORDS, NamePattern::any(), rest)?;
    Ok(SecurityCommand::DisplayAuthority { display, target, matching }.into())
}

pub(crate) fn display_entity_authority(object: &Parameter, mut rest: Parameters) -> Read {
    let target = target(object, "OBJNAME", &mut rest)?;
    match (target.entities.len(), target.object_type, &target.profile) {
        (1, Some("QMGR"), _) | (1, Some(_), Some(_)) => {}
        _ => reject!(
            "one PRINCIPAL or GROUP, an OBJTYPE and, unless that is QMGR, an OBJNAME are needed"
        ),
    }
    let display = Display::read(&ENTITY_AUTHORITY, NamePattern::any(), rest)?;
    Ok(SecurityCommand::DisplayEntityAuthority { display, target }.into())
}

pub(crate) fn refresh(object: &Parameter, mut rest: Parameters) -> Read {
    if object.words.is_some() && object.only_word().is_none_or(|word| word.text != "*") {
        return Err(object.needs("*"));
    }
    let part = rest.take_choice("TYPE", &["AUTHSERV", "CLASSES", "CONNAUTH", "SSL"])?;
    rest.finish()?;
    let includes_authentication = matches!(part, None | Some("CONNAUTH"));
    Ok(SecurityCommand::Refresh { includes_authentication }.into())
}

fn rule_types() -> Vec<&'static str> {
    RULES.types.iter().map(|rule_type| rule_type.keyword()).collect()
}

/// An object's name, in which `others` may stand too.
fn profile(parameter: &Parameter, others: &str) -> Result<String, SyntaxError> {
    let name = parameter.only_word().map_or("", |word| word.trimmed());
    let is_valid =
        |it: char| it.is_ascii_alphanumeric() || "._/%".contains(it) || others.contains(it);
    if (1..=NAME_BYTES).contains(&name.len()) && name.chars().all(is_valid) {
        return Ok(name.to_owned());
    }
    Err(parameter.needs(&format!("1 to {NAME_BYTES} characters from A-Z a-z 0-9 . _ / % {others}")))
}

/// Blank if it is not there.
fn take_text(
    rest: &mut Parameters,
    keyword: &'static str,
    kind: Kind,
) -> Result<String, SyntaxError> {
    match rest.take(keyword).map(|parameter| parameter.value(kind)).transpose()? {
        Some(Value::Text(text)) => Ok(text),
        _ => Ok(String::new()),
    }
}

fn probe(rest: &mut Parameters) -> Result<Probe, SyntaxError> {
    let mut text = |keyword| take_text(rest, keyword, Kind::Text { maximum_bytes: 1024 });
    let Ok(address) = text("ADDRESS")?.parse() else {
        reject!("MATCH(RUNCHECK) needs an IP address in ADDRESS");
    };
    let (user, queue_manager) = (text("CLNTUSER")?, text("QMNAME")?);
    if user.is_empty() == queue_manager.is_empty() {
        reject!("MATCH(RUNCHECK) needs either CLNTUSER or QMNAME");
    }
    Ok(Probe { address, user, queue_manager, subject: text("SSLPEER")?, issuer: text("SSLCERTI")? })
}

fn target(
    object: &Parameter,
    name_keyword: &'static str,
    rest: &mut Parameters,
) -> Result<AuthorityTarget, SyntaxError> {
    object.bare()?;
    let profile = rest.take(name_keyword).map(|name| profile(&name, "*?@")).transpose()?;
    let object_type = rest.take_type("OBJTYPE", &[&["ALL"], OBJECT_CLASSES].concat())?;
    let mut entities = Vec::new();
    for kind in ["PRINCIPAL", "GROUP"] {
        let list = Kind::List { item_bytes: USER_BYTES, maximum_items: ENTITIES_MAX };
        let names = take_text(rest, kind, list)?;
        entities.extend(names.split_terminator(',').map(|name| Entity { kind, name: name.into() }));
    }
    // There is one authorization service, whatever it is called.
    rest.take("SERVCOMP");
    Ok(AuthorityTarget { profile, object_type, entities })
}
