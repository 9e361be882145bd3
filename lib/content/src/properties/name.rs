//! Property names. A path is a name in full, from its folder on: `usr.colour`, `jms.Cid`.

use std::borrow::Cow;

use libmqm_sys as mq;
use mqi::Reason;

use super::fields;

/// The longest property name.
pub const MAX_NAME_BYTES: usize = 4095;
/// The most parts that dots may divide a property name into, its folder included.
pub const MAX_NAME_PARTS: usize = 32;

const KEYWORDS: [&str; 11] =
    ["NULL", "TRUE", "FALSE", "NOT", "AND", "OR", "BETWEEN", "LIKE", "IN", "IS", "ESCAPE"];

const SYNONYMS: [(&str, &str); 13] = [
    ("JMSCorrelationID", "jms.Cid"),
    ("JMSDeliveryMode", "jms.Dlv"),
    ("JMSDestination", "jms.Dst"),
    ("JMSExpiration", "jms.Exp"),
    ("JMSPriority", "jms.Pri"),
    ("JMSReplyTo", "jms.Rto"),
    ("JMSTimestamp", "jms.Tms"),
    ("JMSType", "mcd.Type"),
    ("JMSXGroupID", "jms.Gid"),
    ("JMSXGroupSeq", "jms.Seq"),
    ("MQIsRetained", "mqps.Ret"),
    ("MQSubUserData", "mqps.Sud"),
    ("MQTopicString", "mqps.Top"),
];

pub(crate) fn path(name: &str) -> Cow<'_, str> {
    match SYNONYMS.iter().find(|(synonym, _)| *synonym == name) {
        Some((_, path)) => Cow::Borrowed(path),
        None if name.contains('.') => Cow::Borrowed(name),
        None => Cow::Owned(format!("usr.{name}")),
    }
}

/// The shortest name that means `path`, or its JMS synonym.
pub(super) fn short(path: &str) -> &str {
    match SYNONYMS.iter().find(|(_, known)| *known == path) {
        Some((synonym, _)) => synonym,
        None => path.strip_prefix("usr.").filter(|rest| !rest.contains('.')).unwrap_or(path),
    }
}

pub(crate) fn is_keyword(word: &str) -> bool {
    KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(word))
}

pub(crate) fn starts_name(character: char) -> bool {
    let is_in_basic_plane = character <= '\u{FFFF}';
    (character.is_alphabetic() && is_in_basic_plane) || "_$£¥€".contains(character)
}

pub(crate) fn continues_name(character: char) -> bool {
    starts_name(character) || character.is_ascii_digit()
}

/// Whether programs may see an element of an MQRFH2 that has this path.
pub(super) fn is_visible(path: &str) -> bool {
    let user_name = path.strip_prefix("usr.").unwrap_or(path);
    let is_reserved = ["Root.", "Body."].iter().any(|prefix| path.starts_with(prefix));
    // XML allows hyphens, so other programs' headers have them.
    let is_part = |part: &str| {
        !part.is_empty() && part.chars().all(|next| continues_name(next) || next == '-')
    };
    !is_reserved
        && !user_name.starts_with("JMS")
        && !is_keyword(user_name)
        && path.split('.').all(is_part)
}

/// The path of a name that a program may set.
pub(super) fn checked_path(name: &str) -> Result<String, Reason> {
    let path = path(name);
    if name.is_empty() || short(&path).len() > MAX_NAME_BYTES {
        return Err(Reason(mq::MQRC_PROPERTY_NAME_LENGTH_ERR));
    }
    let parts = path.split('.').count();
    let is_ibms_folder = path.get(..2).is_some_and(|start| start.eq_ignore_ascii_case("mq"))
        && !path.starts_with("mq_usr");
    let is_valid = is_visible(&path)
        && short(&path).starts_with(starts_name)
        && !path.contains('-')
        && parts <= if is_ibms_folder { 2 } else { MAX_NAME_PARTS };
    if is_valid || fields::Field::at(&path).is_some() {
        Ok(path.into_owned())
    } else {
        Err(Reason(mq::MQRC_PROPERTY_NAME_ERROR))
    }
}
