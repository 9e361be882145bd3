//! CHLAUTH: finding the rules that apply to a caller. A key is the profile, the type and what the
//! rule looks for, with blanks between.

use std::cmp::Reverse;
use std::net::IpAddr;

use mqsc::{Attributes, ObjectType};
use protocol::network::Remote;

use crate::address::AddressPattern;
use crate::denial::quoted;
use crate::{Denial, Identity, PeerPattern, Table, profile};

/// The types of rule that map a caller, in the order in which they are tried.
const MAPS: [ObjectType; 4] =
    [ObjectType::PeerMap, ObjectType::UserMap, ObjectType::QueueManagerMap, ObjectType::AddressMap];
/// What a map looks for, besides an address.
pub(crate) const SOUGHT: [&str; 4] = ["SSLPEER", "SSLCERTI", "CLNTUSER", "QMNAME"];
const ADMINISTRATORS: &str = "*MQADMIN";

#[derive(Clone, Copy)]
pub struct ChannelRules<T>(pub T);

#[derive(Clone, Copy)]
pub struct Rule<'a> {
    pub key: &'a str,
    pub attributes: &'a Attributes,
}

impl<'a, T: Table<'a>> ChannelRules<T> {
    pub(crate) fn of_type(
        self,
        profile: &str,
        rule_type: ObjectType,
    ) -> impl Iterator<Item = Rule<'a>> + use<'a, T> {
        let rules = self.0.under(format!("{profile} {}", rule_type.keyword()));
        rules.map(|(key, attributes)| Rule { key, attributes })
    }

    fn profiles(self, channel: &str) -> Vec<&'a str> {
        profile::matching(self.0, "", channel, profile::matches_characters)
    }

    /// The BLOCKADDR rule, if it lists `address`.
    pub(crate) fn address_block(self, address: IpAddr) -> Option<(Rule<'a>, Denial)> {
        let rule = self.of_type("*", ObjectType::AddressBlock).next()?;
        let mut entries = rule.attributes.list("ADDRLIST");
        let entry = quoted(entries.find(|entry| address_pattern(entry).matches(address))?);
        let cause = format!("{} lists {entry}", rule.name());
        let remedy = format!("SET {} ADDRLIST({entry}) ACTION(REMOVE)", rule.name());
        Some((rule, Denial::new("", cause, [remedy])))
    }

    /// The maps that match, the one that counts first.
    pub(crate) fn maps(self, remote: &Remote, user: &str) -> impl Iterator<Item = Rule<'a>> {
        let profiles = self.profiles(&remote.channel).into_iter();
        profiles.flat_map(|profile| MAPS.map(|map| (profile, map))).flat_map(move |(at, map)| {
            let mut rules: Vec<_> =
                self.of_type(at, map).filter(|rule| rule.matches(remote, user)).collect();
            rules.sort_by_cached_key(|rule| Reverse(rule.specificity()));
            rules
        })
    }

    /// The BLOCKUSER rules for `channel`, the one that counts first.
    pub(crate) fn user_blocks(self, channel: &str) -> impl Iterator<Item = Rule<'a>> {
        let profiles = self.profiles(channel).into_iter();
        profiles.flat_map(move |profile| self.of_type(profile, ObjectType::UserBlock))
    }
}

impl<'a> Rule<'a> {
    pub fn profile(self) -> &'a str {
        self.key.split(' ').next().unwrap_or_default()
    }

    pub fn is_within(self, generic: &str) -> bool {
        profile::matches_characters(generic, self.profile())
    }

    pub fn covers(self, channel: &str) -> bool {
        profile::matches_characters(self.profile(), channel)
    }

    /// Blank if this type of rule lacks it.
    pub(crate) fn text(self, keyword: &str) -> &'a str {
        self.attributes.get(keyword).map_or("", |_| self.attributes.text(keyword))
    }

    pub(crate) fn only_warns(self) -> bool {
        self.text("WARN") == "YES"
    }

    fn matches(self, remote: &Remote, user: &str) -> bool {
        let is_sought = match (self.attributes.object_type(), &remote.queue_manager, &remote.tls) {
            (ObjectType::PeerMap, _, Some(tls)) => {
                [("SSLPEER", &tls.subject), ("SSLCERTI", &tls.issuer)].iter().all(|(own, name)| {
                    self.text(own).parse().is_ok_and(|it: PeerPattern| it.matches(name))
                })
            }
            (ObjectType::UserMap, None, _) => self.text("CLNTUSER") == user,
            (ObjectType::QueueManagerMap, Some(partner), _) => {
                profile::matches_characters(self.text("QMNAME"), partner)
            }
            (other, ..) => other == ObjectType::AddressMap,
        };
        is_sought && address_pattern(self.text("ADDRESS")).matches(remote.address)
    }

    fn specificity(self) -> impl Ord + use<> {
        let peer = |keyword| self.text(keyword).parse::<PeerPattern>().unwrap_or_default();
        (
            peer("SSLPEER").specificity(),
            peer("SSLCERTI").specificity(),
            profile::specificity(self.text("QMNAME")),
            address_pattern(self.text("ADDRESS")).specificity(),
        )
    }

    /// As MQSC names it.
    pub(crate) fn name(self) -> String {
        self.name_at(self.profile(), self.text("ADDRESS"))
    }

    fn name_at(self, profile: &str, address: &str) -> String {
        let rule_type = self.attributes.object_type().keyword();
        let values = SOUGHT.map(|keyword| (keyword, self.text(keyword)));
        let given = values.into_iter().chain([("ADDRESS", address)]).filter(|it| !it.1.is_empty());
        let sought: String =
            given.map(|(key, value)| format!(" {key}({})", quoted(value))).collect();
        format!("CHLAUTH({}) TYPE({rule_type}){sought}", quoted(profile))
    }

    /// The command for a map that outranks this one for just this caller, and lets it in.
    pub(crate) fn exception(self, remote: &Remote) -> String {
        let name = self.name_at(&remote.channel, &remote.address.to_canonical().to_string());
        let source = match self.text("MCAUSER") {
            "" => "CHANNEL)".to_owned(),
            user => format!("MAP) MCAUSER({})", quoted(user)),
        };
        format!("SET {name} USERSRC({source} ACTION(REPLACE)")
    }

    /// For a BLOCKUSER rule.
    pub(crate) fn check_user(self, identity: &Identity, channel: &str) -> Result<(), Denial> {
        let (hits, others): (Vec<_>, Vec<_>) = self.attributes.list("USERLIST").partition(|&it| {
            it == identity.user()
                || (identity.is_administrator() && it.eq_ignore_ascii_case(ADMINISTRATORS))
        });
        let Some(hit) = hits.first() else { return Ok(()) };
        let others = if others.is_empty() { vec!["no-one"] } else { others };
        let remedy = format!(
            "SET CHLAUTH({}) TYPE(BLOCKUSER) USERLIST({}) ACTION(REPLACE)",
            quoted(channel),
            others.into_iter().map(quoted).collect::<Vec<_>>().join(",")
        );
        Err(Denial::new(
            identity.user(),
            format!("{} lists {}", self.name(), quoted(hit)),
            [remedy],
        ))
    }
}

/// A stored pattern was checked when it was set.
fn address_pattern(text: &str) -> AddressPattern {
    text.parse().unwrap_or_default()
}
