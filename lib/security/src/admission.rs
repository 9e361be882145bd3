//! Whether an applicant may connect, and as whom.
//!
//! A remote one meets the channel's TLS terms, the password check, the channel rules and the
//! queue manager's CONNECT authority, in that order.

use std::net::IpAddr;

use mqi::Reason;
use mqsc::Attributes;
use protocol::network::{Applicant, Directory, Origin, Remote};

use crate::authentication::{Check, Proven};
use crate::denial::quoted;
use crate::{
    Authentication, Authority, ChannelRules, Denial, Grants, Identity, OWNER, ObjectClass,
    PeerPattern, Rule, Table,
};

pub struct Gate<'a, T> {
    /// None with CHLAUTH(DISABLED).
    pub rules: Option<ChannelRules<T>>,
    pub grants: Grants<T>,
    pub authentication: &'a Authentication,
    pub directory: &'a Directory,
    /// What rules with WARN(YES) would have refused.
    pub warnings: Vec<Denial>,
}

/// What the channel rules make of a caller.
pub struct Passage<'a> {
    /// The rule that blocked it, or else the one that mapped it.
    pub rule: Option<Rule<'a>>,
    pub result: Result<Identity, Denial>,
}

impl<'a, T: Table<'a>> Gate<'a, T> {
    /// `channel` is the definition that a remote applicant names.
    pub fn admit(
        &mut self,
        applicant: &Applicant,
        channel: Option<&Attributes>,
    ) -> Result<Identity, Denial> {
        let identity = match (&applicant.origin, channel) {
            (Origin::Local { is_owner, groups }, _) => {
                self.admit_local(applicant, *is_owner, groups)?
            }
            (Origin::Remote(remote), Some(channel)) => {
                self.admit_remote(applicant, remote, channel)?
            }
            (Origin::Remote(_), None) => {
                let denial = Denial::new(&applicant.user, "there is no such channel".into(), []);
                return Err(Denial { reason: Reason::UNKNOWN_CHANNEL_NAME, ..denial });
            }
        };
        self.grants.check(&identity, ObjectClass::QueueManager, "", Authority::CONNECT)?;
        Ok(identity)
    }

    fn admit_local(
        &self,
        applicant: &Applicant,
        is_owner: bool,
        groups: &[String],
    ) -> Result<Identity, Denial> {
        let proven = self.authentication.prove(&applicant.credentials, true)?;
        let identity = match self.adopted(proven) {
            Some((user, groups)) => Identity::named(self.directory, user, groups),
            None if is_owner => Identity::administrator(&applicant.user),
            None => Identity::named(self.directory, &applicant.user, groups),
        };
        if proven.is_none() {
            self.authentication.excuse(&identity, true)?;
        }
        self.check_name(identity, None)
    }

    fn admit_remote(
        &mut self,
        applicant: &Applicant,
        remote: &Remote,
        channel: &Attributes,
    ) -> Result<Identity, Denial> {
        check_tls(&applicant.user, remote, channel)?;
        let proven = self.authentication.prove(&applicant.credentials, false)?;
        let Passage { rule, result } =
            self.pass(remote, channel.text("MCAUSER"), &applicant.user, self.adopted(proven));
        let identity = result?;
        if proven.is_none() && remote.queue_manager.is_none() {
            if let Some(rule) = rule.filter(|rule| rule.requires_password_of(&identity)) {
                let lack = match self.authentication.checks_clients() {
                    true => "none was given",
                    false => "CONNAUTH checks none",
                };
                let cause = format!("CHCKCLNT of {} needs a password, and {lack}", rule.name());
                return Err(Denial::new(identity.user(), cause, [rule.exception(remote)]));
            }
            self.authentication.excuse(&identity, false)?;
        }
        self.check_name(identity, Some((remote, channel)))
    }

    fn adopted<'b>(&self, proven: Option<Proven<'b>>) -> Option<Proven<'b>> {
        proven.filter(|_| self.authentication.adopts())
    }

    /// The user is a map's, or else the adopted one, the channel's, or the caller's own word.
    pub fn pass(
        &mut self,
        remote: &Remote,
        channel_user: &str,
        asserted: &str,
        adopted: Option<(&str, &[String])>,
    ) -> Passage<'a> {
        let blocked = |rule, denial| Passage { rule: Some(rule), result: Err(denial) };
        let is_client = remote.queue_manager.is_none();
        let claimed = adopted.map_or(asserted, |(user, _)| user);
        if let Some((rule, denial)) = self.address_block(remote.address) {
            return blocked(rule, Denial { user: claimed.to_owned(), ..denial });
        }
        let (rules, mut map) = (self.rules, None);
        for rule in rules.into_iter().flat_map(|rules| rules.maps(remote, claimed)) {
            if rule.text("USERSRC") != "NOACCESS" {
                map = Some(rule);
                break;
            }
            let cause = format!("{} has USERSRC(NOACCESS)", rule.name());
            if let Some(denial) =
                self.heed(rule, Denial::new(claimed, cause, [rule.exception(remote)]))
            {
                return blocked(rule, denial);
            }
        }
        let (user, groups) = match (map.map_or("", |rule| rule.text("MCAUSER")), adopted) {
            ("", Some(adopted)) => adopted,
            ("", None) if !channel_user.is_empty() => (channel_user, &[][..]),
            ("", None) => (if is_client { asserted } else { OWNER }, &[][..]),
            (mapped, _) => (mapped, &[][..]),
        };
        let identity = Identity::named(self.directory, user, groups);
        let rules = rules.filter(|_| is_client).into_iter();
        for rule in rules.flat_map(|rules| rules.user_blocks(&remote.channel)) {
            let denial = rule.check_user(&identity, &remote.channel).err();
            match denial.and_then(|denial| self.heed(rule, denial)) {
                Some(denial) => return blocked(rule, denial),
                None if rule.only_warns() => {}
                None => break,
            }
        }
        Passage { rule: map, result: Ok(identity) }
    }

    /// BLOCKADDR, which needs nothing but the address.
    pub fn address_block(&mut self, address: IpAddr) -> Option<(Rule<'a>, Denial)> {
        let (rule, denial) = self.rules?.address_block(address)?;
        Some((rule, self.heed(rule, denial)?))
    }

    fn heed(&mut self, rule: Rule, denial: Denial) -> Option<Denial> {
        if rule.only_warns() {
            self.warnings.push(denial);
            return None;
        }
        Some(denial)
    }

    /// The command server trusts the name in an MQMD.
    fn check_name(
        &self,
        identity: Identity,
        channel: Option<(&Remote, &Attributes)>,
    ) -> Result<Identity, Denial> {
        if identity.is_administrator()
            || !(identity.user().is_empty() || identity.passes_for_another(self.directory))
        {
            return Ok(identity);
        }
        let cause = "the name is blank, has blanks, or would be an administrator's in an MQMD";
        let remedy = channel.map(|(remote, channel)| alteration(remote, channel, "MCAUSER('app')"));
        Err(Denial::new(identity.user(), cause.to_owned(), Vec::from_iter(remedy)))
    }
}

impl Rule<'_> {
    fn requires_password_of(self, identity: &Identity) -> bool {
        Check::named(self.text("CHCKCLNT")).requires_password_of(identity)
    }
}

/// The handshake has checked as much, but against the definition of a moment ago.
fn check_tls(user: &str, remote: &Remote, channel: &Attributes) -> Result<(), Denial> {
    let subject = remote.tls.as_ref().map_or("", |tls| &tls.subject);
    let (cipher, peer) = (channel.text("SSLCIPH"), channel.text("SSLPEER"));
    let (reason, cause, change) = if !cipher.is_empty() && remote.tls.is_none() {
        let cause = format!("SSLCIPH({}) needs TLS", quoted(cipher));
        (Reason::SSL_INITIALIZATION_ERROR, cause, "SSLCIPH(' ')")
    } else if !cipher.is_empty() && subject.is_empty() && channel.text("SSLCAUTH") == "REQUIRED" {
        let cause = "SSLCAUTH(REQUIRED) needs a certificate".to_owned();
        (Reason::SSL_INITIALIZATION_ERROR, cause, "SSLCAUTH(OPTIONAL)")
    } else if !peer.parse().is_ok_and(|pattern: PeerPattern| pattern.matches(subject)) {
        let cause = format!("SSLPEER({}) does not match {}", quoted(peer), quoted(subject));
        (Reason::SSL_PEER_NAME_MISMATCH, cause, "SSLPEER(' ')")
    } else {
        return Ok(());
    };
    Err(Denial { reason, ..Denial::new(user, cause, [alteration(remote, channel, change)]) })
}

fn alteration(remote: &Remote, channel: &Attributes, change: &str) -> String {
    let (name, channel_type) = (quoted(&remote.channel), channel.object_type().keyword());
    format!("ALTER CHANNEL({name}) CHLTYPE({channel_type}) {change}")
}
