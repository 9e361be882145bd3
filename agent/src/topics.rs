//! The requests of publish and subscribe, and what is added to a publication on its delivery.

use content::{Heading, Selector};
use ipc::Region;
use mqi::{MessageDescriptor, OpenOptions, Reason, Text};
use protocol::controller::{Call, Delivery, OpenTopic};
use protocol::link;
use protocol::message::Copied;
use protocol::topics::{Identity, Label, Subscription};
use zerocopy::FromBytes;

pub fn open(payload: &[u8]) -> Option<Call> {
    let (link::OpenTopic { options, object, alternate_user }, string) =
        FromBytes::read_from_prefix(payload).ok()?;
    let (object, string) = (object.to_string(), str::from_utf8(string).ok()?.to_owned());
    let alternate_user = (options.has(OpenOptions::ALTERNATE_USER_AUTHORITY))
        .then(|| alternate_user.to_string().into());
    Some(Call::OpenTopic(OpenTopic { object, string, options, alternate_user }))
}

pub fn subscribe(payload: &[u8]) -> Option<Call> {
    let request = Subscription::read(payload)?;
    let checked = request.check_lengths().and_then(|()| {
        Selector::parse(&request.selector).map_err(|_| Reason::SELECTOR_SYNTAX_ERROR)
    });
    Some(checked.map_or_else(Call::Invalid, |_| Call::Subscribe(Box::new(request))))
}

pub fn sift(
    selectors: &[(u64, String)],
    (descriptor, data): (MessageDescriptor, Vec<u8>),
) -> Vec<(u64, bool)> {
    let selects = Selector::test_of(&descriptor, &data);
    let verdict = |text: &str| Selector::parse(text).is_ok_and(|selector| selects(&selector));
    selectors.iter().map(|(subscription, text)| (*subscription, verdict(text))).collect()
}

pub fn stamp(label: &Label, descriptor: &mut MessageDescriptor) {
    let identity = label.stamp.as_ref().map_or(Identity::BLANK, |stamp| stamp.identity);
    if identity.accounting_token != Identity::BLANK.accounting_token {
        descriptor.accounting_token = identity.accounting_token;
    }
    if identity.appl_identity_data != Text::BLANK {
        descriptor.appl_identity_data = identity.appl_identity_data;
    }
    if let Some(stamp) = label.stamp.as_ref().filter(|stamp| stamp.user != Text::BLANK) {
        descriptor.user_identifier = stamp.user;
    }
    if label.flags & Copied::WITHOUT_REPLY_TO != 0 {
        (descriptor.reply_to_q, descriptor.reply_to_q_mgr) = (Text::BLANK, Text::BLANK);
    }
}

/// How a publication's data starts once it has its topic's properties, and the offset and length
/// of the rest. Any other message is all rest.
pub fn headed(
    got: &Delivery,
    descriptor: &mut MessageDescriptor,
    (offset, bytes): (usize, usize),
    arena: &Region,
) -> (Vec<u8>, (usize, usize)) {
    let Some(heading) = got.label.as_ref().and_then(|it| it.properties()).map(Heading::new) else {
        return (Vec::new(), (offset, bytes));
    };
    let (mut start, start_bytes) = (Vec::new(), bytes.min(Heading::START_BYTES));
    arena.append_to(offset, start_bytes, &mut start);
    (heading.put_before(descriptor, &start), (offset + start_bytes, bytes - start_bytes))
}
