//! The part of a definition that other members see.

use mqsc::{Attributes, Kind, ValueRef};

/// A channel's MCAUSER, CERTLABL and LOCLADDR are its owner's business, and are not among these.
const SHARED: &str = "ALTDATE ALTTIME BATCHHB BATCHINT BATCHLIM BATCHSZ CLUSNL CLUSTER CLWLPRTY \
    CLWLRANK CLWLWGHT CONNAME CONVERT DEFBIND DEFPRESP DEFPRTY DEFPSIST DESCR DISCINT HBINT KAINT \
    LONGRTY LONGTMR MAXMSGL NETPRTY NPMSPEED PROPCTL PUT RNAME SEQWRAP SHORTRTY SHORTTMR SSLCIPH \
    SSLPEER TRPTYPE USEDLQ";

pub fn advertised(definition: &Attributes) -> Attributes {
    let mut shared = Attributes::new(definition.object_type());
    for keyword in SHARED.split(' ') {
        if let Some(value) = definition.get(keyword).filter(|&it| shared.get(keyword) != Some(it)) {
            shared.set(keyword, value.into());
        }
    }
    shared
}

/// Whether a queue or a channel has CLUSTER or CLUSNL.
pub fn is_in_cluster(definition: &Attributes) -> bool {
    ["CLUSTER", "CLUSNL"]
        .into_iter()
        .any(|keyword| definition.get(keyword).is_some_and(|it| it != ValueRef::Text("")))
}

/// Whether another member's values are ones that MQSC would have taken here.
pub(crate) fn is_in_range(attributes: &Attributes) -> bool {
    attributes.object_type().attributes().iter().all(|row| {
        match (row.kind, attributes.get(row.keyword)) {
            (_, value) if value == Some(row.default) => true,
            (Kind::Integer { minimum, maximum, .. }, Some(ValueRef::Integer(number))) => {
                (minimum..=maximum).contains(&number)
            }
            (Kind::Integer { words, .. } | Kind::Choice(words), Some(ValueRef::Text(word))) => {
                words.contains(&word)
            }
            (Kind::Text { maximum_bytes }, Some(ValueRef::Text(text))) => {
                text.len() <= maximum_bytes
            }
            (Kind::Name, Some(ValueRef::Text(text))) => text.parse::<crate::Name>().is_ok(),
            _ => true,
        }
    })
}
