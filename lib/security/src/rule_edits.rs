//! SET CHLAUTH.

use mqsc::{Attributes, ObjectType, Response, RuleAction, RuleEdit};

use crate::address::AddressPattern;
use crate::channel_rules::SOUGHT;
use crate::{ChannelRules, PeerPattern, Rule, Table, Write};

const LIST_ENTRIES_MAX: usize = 256;

/// The attribute that each type of rule cannot do without.
const SUBJECTS: [(ObjectType, &str); 6] = [
    (ObjectType::AddressBlock, "ADDRLIST"),
    (ObjectType::UserBlock, "USERLIST"),
    (ObjectType::AddressMap, "ADDRESS"),
    (ObjectType::PeerMap, "SSLPEER"),
    (ObjectType::QueueManagerMap, "QMNAME"),
    (ObjectType::UserMap, "CLNTUSER"),
];

/// The keys and rules of a new queue manager, which are IBM's.
pub fn default_rules() -> [(String, Attributes); 3] {
    let rule = |profile, rule_type, values: &[(&str, &str)]| {
        let mut rule = Attributes::new(rule_type);
        values.iter().for_each(|&(keyword, value)| rule.set(keyword, value.into()));
        (key(Rule { key: profile, attributes: &rule }), rule)
    };
    let from_anywhere = |profile, source, purpose| {
        let values = [("ADDRESS", "*"), ("USERSRC", source), ("DESCR", purpose)];
        rule(profile, ObjectType::AddressMap, &values)
    };
    let blocked = [("USERLIST", "*MQADMIN"), ("DESCR", "Keeps administrators off every channel")];
    [
        rule("*", ObjectType::UserBlock, &blocked),
        from_anywhere("SYSTEM.*", "NOACCESS", "Closes the SYSTEM channels"),
        from_anywhere("SYSTEM.ADMIN.SVRCONN", "CHANNEL", "Leaves the administration channel open"),
    ]
}

impl<'a, T: Table<'a>> ChannelRules<T> {
    pub fn set(self, edit: &RuleEdit) -> Result<Vec<Write>, Response> {
        let RuleEdit { profile, action, rule: given } = edit;
        let rule = Rule { key: profile, attributes: given };
        let not_found =
            || Response::failed("AMQ8884E: Channel authentication record not found.".to_owned());
        if *action == RuleAction::RemoveAll {
            let rules = self.of_type(profile, given.object_type());
            return Ok(rules.map(|rule| (rule.key.to_owned(), None)).collect());
        }
        let subject = check(rule, *action).map_err(|cause| Response::refused(&cause))?;
        let (key, is_list) = (key(rule), subject.ends_with("LIST"));
        let new = match (action, self.0.get(&key)) {
            (RuleAction::Remove, None) => return Err(not_found()),
            (RuleAction::Remove, Some(old)) if is_list => {
                let is_kept = |entry: &&str| given.list(subject).all(|gone| gone != *entry);
                if old.list(subject).all(|entry| is_kept(&entry)) {
                    return Err(not_found());
                }
                listing(old, subject, old.list(subject).filter(is_kept))?
            }
            (RuleAction::Remove, Some(_)) => None,
            (RuleAction::Add, Some(old)) if is_list => {
                // Adding an entry must not quietly stop the others from being blocked.
                if old.text("WARN") != given.text("WARN") {
                    return Err(Response::refused(
                        "the list has another WARN: use ACTION(REPLACE)",
                    ));
                }
                let is_new = |entry: &&str| old.list(subject).all(|held| held != *entry);
                let base = if given.text("DESCR").is_empty() { old } else { given };
                listing(base, subject, old.list(subject).chain(given.list(subject).filter(is_new)))?
            }
            (RuleAction::Add, Some(_)) => {
                return Err(Response::failed(
                    "AMQ8883E: Channel authentication record already exists. Add ACTION(REPLACE)."
                        .to_owned(),
                ));
            }
            _ => Some(given.clone()),
        };
        Ok(vec![(key, new)])
    }
}

/// `rule` with these entries, or None if there are none.
fn listing<'a>(
    rule: &Attributes,
    keyword: &str,
    entries: impl Iterator<Item = &'a str>,
) -> Result<Option<Attributes>, Response> {
    let (entries, mut rule) = (entries.collect::<Vec<_>>(), rule.clone());
    if entries.len() > LIST_ENTRIES_MAX {
        return Err(Response::refused(&format!("{keyword} holds at most {LIST_ENTRIES_MAX}")));
    }
    rule.set(keyword, entries.join(",").as_str().into());
    Ok((!entries.is_empty()).then_some(rule))
}

fn key(rule: Rule) -> String {
    let address = Some(rule.text("ADDRESS")).filter(|&address| address != "*");
    let sought = SOUGHT.map(|keyword| rule.text(keyword)).join("\t");
    let rule_type = rule.attributes.object_type().keyword();
    format!("{} {rule_type} {sought}\t{}", rule.profile(), address.unwrap_or_default())
}

/// Returns the rule's subject.
fn check(rule: Rule, action: RuleAction) -> Result<&'static str, String> {
    let rule_type = rule.attributes.object_type();
    let (_, subject) = SUBJECTS.into_iter().find(|it| it.0 == rule_type).ok_or("TYPE is needed")?;
    for address in rule.text("ADDRLIST").split(',').chain([rule.text("ADDRESS")]) {
        address.parse::<AddressPattern>()?;
    }
    for keyword in ["SSLPEER", "SSLCERTI"] {
        rule.text(keyword).parse::<PeerPattern>().map_err(|error| format!("{keyword}: {error}"))?;
    }
    let source = if action == RuleAction::Remove { "" } else { rule.text("USERSRC") };
    let (has_user, needs_subject) =
        (!rule.text("MCAUSER").is_empty(), format!("{subject} is needed"));
    let faults = [
        (rule.text(subject).is_empty(), needs_subject.as_str()),
        (subject == "ADDRLIST" && rule.profile() != "*", "TYPE(BLOCKADDR) needs CHLAUTH('*')"),
        (rule.text("CLNTUSER").contains('*'), "CLNTUSER is one user, with no wildcard"),
        (source == "MAP" && !has_user, "USERSRC(MAP), the default, needs an MCAUSER"),
        (matches!(source, "CHANNEL" | "NOACCESS") && has_user, "MCAUSER needs USERSRC(MAP)"),
        (matches!(source, "CHANNEL" | "MAP") && rule.only_warns(), "WARN needs USERSRC(NOACCESS)"),
    ];
    faults.into_iter().find(|fault| fault.0).map_or(Ok(subject), |fault| Err(fault.1.to_owned()))
}
