//! From a channel's definition to what an instance of it goes by.

use std::time::Duration;

use mqi::{ChannelName, Id, QueueName, Text};
use mqsc::{Attributes, Namespace, ObjectType, ValueRef};
use protocol::channel::{BATCH_MESSAGES_MAX, Terms};
use protocol::network::TlsTerms;

use crate::State;
use crate::state::manager::number;

/// Every cluster sender's. Each takes the messages whose CorrelId is its name.
pub const CLUSTER_QUEUE: &str = "SYSTEM.CLUSTER.TRANSMIT.QUEUE";

/// A message may bring a report and a dead letter into the unit of work with it.
const UNIT_MESSAGES_PER_MESSAGE: u64 = 3;

/// After a failure, before SHORTRTY begins to count: a partner's process is soon restarted.
const QUICK_RETRIES_MS: [u64; 5] = [0, 20, 100, 400, 1500];
const SHORTEST_RETRY: Duration = Duration::from_millis(10);

fn word<'a>(attributes: &'a Attributes, keyword: &str) -> &'a str {
    match attributes.get(keyword) {
        Some(ValueRef::Text(word)) => word,
        _ => "",
    }
}

/// The transmission queue, and the CorrelId of the channel's messages on it.
pub fn source(channel: ChannelName, definition: &Attributes) -> (Option<QueueName>, Id) {
    match definition.object_type() {
        ObjectType::SenderChannel => (word(definition, "XMITQ").parse().ok(), Id::NONE),
        _ => (CLUSTER_QUEUE.parse().ok(), channel.correl_id()),
    }
}

/// How many short and long retries are left after so many failures in a row.
pub fn retries_left(definition: &Attributes, failures: u32) -> (u64, u64) {
    let used = u64::from(failures).saturating_sub(QUICK_RETRIES_MS.len() as u64 + 1);
    let (short, long): (u64, u64) = (number(definition, "SHORTRTY"), number(definition, "LONGRTY"));
    (short.saturating_sub(used), long.saturating_sub(used.saturating_sub(short)))
}

/// The wait before the next attempt. None once the retries are used up.
pub fn retry_delay(definition: &Attributes, failures: u32) -> Option<Duration> {
    let timer = match retries_left(definition, failures) {
        (0, 0) => return None,
        (0, _) => "LONGTMR",
        _ => "SHORTTMR",
    };
    let delay = Duration::from_secs(number(definition, timer)).max(SHORTEST_RETRY);
    let quick = QUICK_RETRIES_MS.get((failures as usize).saturating_sub(1));
    Some(quick.map_or(delay, |&quick| delay.min(Duration::from_millis(quick))))
}

impl State {
    pub(crate) fn sender_definition(&self, channel: ChannelName) -> Option<&Attributes> {
        let defined = self.objects.get(Namespace::Channel, channel.as_str());
        match defined.map(Attributes::object_type) {
            Some(ObjectType::SenderChannel) => defined,
            Some(ObjectType::ClusterSenderChannel) => self.cluster_sender(channel).or(defined),
            _ => self.cluster_sender(channel),
        }
    }

    pub(super) fn receiver_definition(&self, channel: ChannelName) -> Option<&Attributes> {
        let types = [ObjectType::ReceiverChannel, ObjectType::ClusterReceiverChannel];
        let defined = self.objects.get(Namespace::Channel, channel.as_str());
        defined.filter(|definition| types.contains(&definition.object_type()))
    }

    pub(super) fn terms(&self, channel: ChannelName, definition: &Attributes) -> Option<Terms> {
        let manager = self.manager.as_ref()?;
        let (queue, correl_id) = source(channel, definition);
        let is_transmission = |name: &QueueName| {
            self.queues.named(*name).is_some_and(|(_, queue)| queue.settings.is_transmission)
        };
        let unit_room = (self.limits.unit_messages / UNIT_MESSAGES_PER_MESSAGE).max(1);
        let batch_messages = unit_room.min(number(definition, "BATCHSZ"));
        let milliseconds = |keyword| Duration::from_millis(number(definition, keyword));
        Some(Terms {
            channel,
            queue_manager: manager.name,
            queue_manager_id: Text::truncating(word(&manager.attributes, "QMID")),
            coded_char_set_id: self.limits.coded_char_set_id,
            batch_messages: BATCH_MESSAGES_MAX.min(batch_messages.try_into().ok()?),
            message_bytes: match number(definition, "MAXMSGL") {
                0 => number(&manager.attributes, "MAXMSGL"),
                bytes => bytes,
            },
            heartbeat_s: number(definition, "HBINT"),
            sequence_wrap: number(definition, "SEQWRAP"),
            uses_dead_letter_queue: word(definition, "USEDLQ") == "YES",
            may_drop_non_persistent: word(definition, "NPMSPEED") == "FAST",
            put_retries: (number(definition, "MRRTY"), milliseconds("MRTMR")),
            is_ping: false,
            connection_names: word(definition, "CONNAME").to_owned(),
            tls: sender_tls(definition, &manager.attributes),
            queue: queue.filter(is_transmission),
            correl_id,
            batch_bytes: 1024 * number::<u64>(definition, "BATCHLIM"),
            batch_interval: milliseconds("BATCHINT"),
            disconnect_s: number(definition, "DISCINT"),
            converts: word(definition, "CONVERT") == "YES",
            was_rejected: false,
        })
    }
}

fn sender_tls(definition: &Attributes, manager: &Attributes) -> Option<TlsTerms> {
    // A cluster sender's definition is its partner's, and so would be the label.
    let is_own = definition.object_type() == ObjectType::SenderChannel;
    let label = Some(word(definition, "CERTLABL")).filter(|label| is_own && !label.is_empty());
    (!word(definition, "SSLCIPH").is_empty()).then(|| TlsTerms {
        cipher: word(definition, "SSLCIPH").to_owned(),
        repository: word(manager, "SSLKEYR").to_owned(),
        label: label.unwrap_or(word(manager, "CERTLABL")).to_owned(),
        peer_pattern: word(definition, "SSLPEER").to_owned(),
        needs_peer_certificate: true,
    })
}

#[cfg(test)]
mod tests {
    use mqsc::Value;

    use super::*;

    #[test]
    fn quick_retries_come_before_the_short_and_the_long() {
        let delays = |short, long| {
            let mut definition = Attributes::new(ObjectType::SenderChannel);
            definition.set("SHORTRTY", Value::Integer(short));
            definition.set("LONGRTY", Value::Integer(long));
            let delays = (1..).map_while(|failures| retry_delay(&definition, failures));
            delays.map(|delay| delay.as_millis()).collect::<Vec<_>>()
        };
        assert_eq!(delays(2, 1), [0, 20, 100, 400, 1500, 60_000, 60_000, 1_200_000]);
        assert_eq!(delays(0, 0), []);
    }
}
