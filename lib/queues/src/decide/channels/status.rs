//! DISPLAY CHSTATUS for message channels.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};

use mqi::Text;
use mqsc::{Attributes, Display, Namespace, Value};
use protocol::figures;

use super::terms::{retries_left, source};
use crate::State;
use crate::creation::start_time;
use crate::decide::paging::Row;
use crate::state::channel::{ChannelStatus, End, Ledger, Run, Side};
use crate::state::connection::CallState;

/// A place starts with one of these. In a DISPLAY the last two follow those of client channels.
const DEFINED: char = '1';
const INSTANCE: char = '2';
const STOPPED: char = '3';

const SIDES: [Side; 3] = [Side::Sender, Side::Receiver, Side::Ping];

fn place(end: End) -> String {
    format!("{INSTANCE}{} {} {}", end.channel, end.side as u8, end.partner)
}

fn read_place(place: &str) -> Option<End> {
    let mut words = place.strip_prefix(INSTANCE)?.splitn(3, ' ');
    let (channel, side) = (words.next()?.parse().ok()?, words.next()?.parse::<usize>().ok()?);
    Some(End { channel, side: *SIDES.get(side)?, partner: Text::truncating(words.next()?) })
}

fn after_place<'a, T>(
    table: &'a BTreeMap<End, T>,
    after: Option<&str>,
) -> impl Iterator<Item = (End, &'a T)> + use<'a, T> {
    let is_left = after.is_none_or(|place| !place.starts_with(STOPPED));
    let start = after.and_then(read_place).map_or(Unbounded, Excluded);
    table.range((start, Unbounded)).take_while(move |_| is_left).map(|(end, entry)| (*end, entry))
}

/// What one row shows.
struct Shown<'a> {
    state: &'a State,
    end: End,
    status: ChannelStatus,
    run: Option<&'a Run>,
    ledger: Option<&'a Ledger>,
}

impl State {
    pub(in crate::decide) fn message_channel_rows<'a>(
        &'a self,
        display: &'a Display,
        after: Option<&'a str>,
    ) -> impl Iterator<Item = Row<'a>> {
        self.message_channels(display.pattern().prefix(), after).map(|(place, shown)| match shown {
            Some(shown) => shown.row(place),
            None => Row::skipped(place),
        })
    }

    /// A row for each definition, and then the rows of DISPLAY CHSTATUS for message channels.
    pub(in crate::decide) fn channel_figures<'a>(
        &'a self,
        after: Option<&'a str>,
    ) -> impl Iterator<Item = (String, Option<figures::Channel>)> {
        let is_left = after.is_none_or(|place| place.starts_with(DEFINED));
        let last = after.and_then(|place| place.strip_prefix(DEFINED));
        let definitions = self.objects.after(Namespace::Channel, last).take_while(move |_| is_left);
        let defined = definitions.map(|(name, definition)| {
            let clients = self.connections.instances.get(name).map_or(0, |it| it.slots.len());
            let row = figures::Channel {
                name: name.to_owned(),
                kind: definition.object_type().keyword().to_owned(),
                status: match clients {
                    1.. => ChannelStatus::Running,
                    0 if self.is_channel_stopped(name) => ChannelStatus::Stopped,
                    0 => ChannelStatus::Inactive,
                },
                instances: clients as u64,
                is_in_doubt: name.parse().is_ok_and(|it| self.channels.doubt_of(it).is_some()),
            };
            (format!("{DEFINED}{name}"), Some(row))
        });
        let shown = self.message_channels("", after);
        defined.chain(shown.map(|(place, shown)| (place, shown.and_then(|it| it.figures()))))
    }

    /// Each instance, and then each stopped channel that has none and whose name starts so.
    fn message_channels<'a>(
        &'a self,
        prefix: &'a str,
        after: Option<&'a str>,
    ) -> impl Iterator<Item = (String, Option<Shown<'a>>)> {
        let running = after_place(&self.channels.runs, after).map(|(end, run)| {
            let status = run.status();
            let shown = (status != ChannelStatus::Inactive && end.side != Side::Ping).then(|| {
                let ledger = self.current_ledger(end, Some(run));
                Shown { state: self, end, status, run: Some(run), ledger }
            });
            (place(end), shown)
        });
        let first = after.and_then(|place| place.strip_prefix(STOPPED));
        let marks =
            self.objects.from(Namespace::StoppedChannel, first.map_or(Included(prefix), Excluded));
        let stopped =
            marks.take_while(move |(name, _)| name.starts_with(prefix)).map(|(name, _)| {
                let shown = self.end_without_instance(name).map(|end| {
                    let (status, ledger) = (ChannelStatus::Stopped, self.current_ledger(end, None));
                    Shown { state: self, end, status, run: None, ledger }
                });
                (format!("{STOPPED}{name}"), shown)
            });
        running.chain(stopped)
    }

    pub(in crate::decide) fn saved_channel_rows<'a>(
        &'a self,
        after: Option<&str>,
    ) -> impl Iterator<Item = Row<'a>> + use<'a> {
        after_place(&self.channels.ledgers, after).map(|(end, ledger)| {
            let status = match self.channels.runs.get(&end) {
                _ if end.side == Side::Sender => self.sender_status(end.channel),
                Some(run) => run.status(),
                None if self.is_channel_stopped(end.channel.as_str()) => ChannelStatus::Stopped,
                None => ChannelStatus::Inactive,
            };
            Shown { state: self, end, status, run: None, ledger: Some(ledger) }.row(place(end))
        })
    }

    fn end_without_instance(&self, name: &str) -> Option<End> {
        let channel = name.parse().ok()?;
        let mut runs = crate::state::channel::of(&self.channels.runs, channel);
        let ends = [End::new(channel, Side::Receiver), End::sender(channel)];
        let end = ends.into_iter().find(|&end| self.definition_of(end).is_some())?;
        runs.all(|(end, run)| end.side == Side::Ping || run.status() == ChannelStatus::Inactive)
            .then_some(end)
    }

    fn definition_of(&self, end: End) -> Option<&Attributes> {
        match end.side {
            Side::Receiver => self.receiver_definition(end.channel),
            _ => self.sender_definition(end.channel),
        }
    }

    fn current_ledger(&self, end: End, run: Option<&Run>) -> Option<&Ledger> {
        let channels = &self.channels;
        if let Some(partner) = run.and_then(|run| run.partner.as_ref()) {
            return channels.ledgers.get(&end.towards(partner));
        }
        let any = || crate::state::channel::of(&channels.ledgers, end.channel).next();
        let found = channels.doubt_of(end.channel).or_else(any);
        found.filter(|_| end.side == Side::Sender).map(|(_, ledger)| ledger)
    }
}

impl<'a> Shown<'a> {
    fn row(self, place: String) -> Row<'a> {
        Row::status(self.end.channel.to_string()).at(place).live(move |keyword| self.value(keyword))
    }

    fn kind(&self) -> Option<&'static str> {
        Some(match self.state.definition_of(self.end)?.object_type().keyword() {
            "CLUSRCVR" if self.end.side == Side::Sender => "CLUSSDR",
            word => word,
        })
    }

    fn figures(&self) -> Option<figures::Channel> {
        Some(figures::Channel {
            name: self.end.channel.to_string(),
            kind: self.kind()?.to_owned(),
            status: self.status,
            instances: (self.status == ChannelStatus::Running).into(),
            is_in_doubt: self.ledger.is_some_and(|ledger| ledger.doubt.is_some()),
        })
    }

    fn value(&self, keyword: &str) -> Option<Value> {
        let Self { state, end, run, ledger, .. } = *self;
        let (definition, sends) = (state.definition_of(end), end.side == Side::Sender);
        let number = |number: u64| Value::Integer(number.try_into().unwrap_or(i64::MAX));
        let doubt = ledger.and_then(|ledger| ledger.doubt.as_ref()).map(|doubt| doubt.batch);
        let holder = run.and_then(Run::holder).map(|slot| state.connection(slot));
        let last_message = run.map(|run| run.totals.last_unix_ms).filter(|&unix_ms| unix_ms > 0);
        let last_batch = ledger
            .map(|it| it.position)
            .map(|it| if it.latest == 0 { it.durable.id } else { it.latest });
        Some(match keyword {
            "CHLTYPE" => self.kind()?.into(),
            "STATUS" => self.status.word().into(),
            "STOPREQ" => if self.status == ChannelStatus::Stopping { "YES" } else { "NO" }.into(),
            "SUBSTATE" => match (run?.partner.is_some(), &holder?.call) {
                (false, _) => "NETCONNECT",
                (_, CallState::Staging(_) | CallState::Syncing { .. }) => "ENDBATCH",
                _ if sends => "MQGET",
                _ => "RECEIVE",
            }
            .into(),
            "CONNAME" => match run.and_then(|run| run.partner.as_ref()) {
                Some(partner) => partner.address.as_str().into(),
                None => definition.filter(|_| sends)?.get(keyword)?.into(),
            },
            "RQMNAME" => ledger?.partner_name?.as_str().into(),
            "XMITQ" => source(end.channel, definition.filter(|_| sends)?).0?.as_str().into(),
            "BATCHSZ" | "HBINT" | "NPMSPEED" | "SSLCIPH" => definition?.get(keyword)?.into(),
            "MCAUSER" if !sends => holder?.application.user.as_str().into(),
            "INDOUBT" => if doubt.is_some() { "YES" } else { "NO" }.into(),
            "CURMSGS" => number(doubt.map_or(0, |batch| batch.messages).into()),
            "CURSEQNO" => {
                number(doubt.map_or(ledger?.position.sequence, |it| it.last_sequence).into())
            }
            "LSTSEQNO" => number(ledger?.position.sequence.into()),
            "CURLUWID" => Value::Text(format!("{:016X}", doubt.map(|it| it.id).or(last_batch)?)),
            "LSTLUWID" => Value::Text(format!("{:016X}", last_batch?)),
            "MSGS" => number(run?.totals.messages),
            "BATCHES" => number(run?.totals.batches),
            "BYTSSENT" if sends => number(run?.totals.bytes),
            "BYTSRCVD" if !sends => number(run?.totals.bytes),
            "SHORTRTS" if sends => number(retries_left(definition?, run?.failures).0),
            "LONGRTS" if sends => number(retries_left(definition?, run?.failures).1),
            "CHSTADA" => start_time("STARTDA", run?.since_unix_ms)?,
            "CHSTATI" => start_time("STARTTI", run?.since_unix_ms)?,
            "LSTMSGDA" => start_time("STARTDA", last_message?)?,
            "LSTMSGTI" => start_time("STARTTI", last_message?)?,
            _ => return None,
        })
    }
}
