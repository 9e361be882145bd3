//! DISPLAY CONN and STOP CONN.

use std::fmt::Write;
use std::ops::Bound::{Excluded, Included};

use mqi::OpenOptions;
use mqsc::{ConnectionCommand, ConnectionRows, Response, Value};
use protocol::ids::HandleId;

use super::Turn;
use super::calls::{Caller, Handled};
use super::paging::Row;
use crate::State;
use crate::slab::Slot;
use crate::state::handle::HandleKey;

/// Sorts after every handle of its connection.
const WHOLE_CONNECTION: HandleId = HandleId(u32::MAX);

const OPEN_OPTIONS: [(OpenOptions, &str); 8] = [
    (OpenOptions::INPUT_AS_Q_DEF, "MQOO_INPUT_AS_Q_DEF"),
    (OpenOptions::INPUT_SHARED, "MQOO_INPUT_SHARED"),
    (OpenOptions::INPUT_EXCLUSIVE, "MQOO_INPUT_EXCLUSIVE"),
    (OpenOptions::BROWSE, "MQOO_BROWSE"),
    (OpenOptions::OUTPUT, "MQOO_OUTPUT"),
    (OpenOptions::INQUIRE, "MQOO_INQUIRE"),
    (OpenOptions::SET, "MQOO_SET"),
    (OpenOptions::FAIL_IF_QUIESCING, "MQOO_FAIL_IF_QUIESCING"),
];

impl Turn<'_> {
    pub(super) fn connection_command(
        &mut self,
        caller: Caller,
        command: &ConnectionCommand,
        after: Option<&str>,
    ) -> Handled {
        let state = self.state;
        let response = match command {
            ConnectionCommand::Display(display, rows) => {
                return self.show(caller, display, after, |at| state.connection_rows(*rows, at));
            }
            ConnectionCommand::Stop(name) => match state.connection_named(name) {
                None => Response::failed("AMQ8461E: Connection identifier not found.".to_owned()),
                Some(slot) if slot == caller.slot => {
                    Response::refused("a connection cannot stop itself")
                }
                Some(slot) if state.connection(slot).application.is_worker => {
                    Response::refused("that connection is the queue manager's own")
                }
                Some(slot) => {
                    self.end_connection(slot);
                    Response::done(format!("AMQ8457I: IBM MQ connection stopped. [{name}]"))
                }
            },
        };
        self.answer_command(caller, Err(response))
    }
}

impl State {
    /// The quarter of its ID that the log shows, which is too little to resume it, and its slot.
    pub(super) fn connection_name(&self, slot: Slot) -> String {
        format!("{}{slot:08X}", self.connection(slot).link.connection)
    }

    fn connection_named(&self, name: &str) -> Option<Slot> {
        let slot = Slot::from_str_radix(name.get(8..)?, 16).ok()?;
        self.connections.slab.get(slot).filter(|_| self.connection_name(slot) == name).map(|_| slot)
    }

    fn connection_rows(
        &self,
        rows: ConnectionRows,
        after: Option<&str>,
    ) -> impl Iterator<Item = Row<'_>> + use<'_> {
        let last = after.and_then(|place| {
            let (slot, handle) = place.split_once(' ')?;
            Some((slot.parse::<Slot>().ok()?, HandleId(handle.parse().ok()?)))
        });
        let row = move |key: HandleKey, is_shown: bool| {
            let place = format!("{} {}", key.0, key.1.0);
            if !is_shown {
                return Row::skipped(place);
            }
            Row::status(self.connection_name(key.0)).at(place).live(move |keyword| {
                self.connection_status(key.0, keyword).or_else(|| self.opened_status(key, keyword))
            })
        };
        self.connections.slab.iter_from(last.map_or(0, |last| last.0)).flat_map(move |(slot, _)| {
            let (done, whole) = (last.filter(|last| last.0 == slot), (slot, WHOLE_CONNECTION));
            let handles = (self
                .handles
                .range((done.map_or(Included((slot, HandleId(0))), Excluded), Included(whole))))
            .take_while(move |_| rows != ConnectionRows::Connections);
            let has_own_row = match rows {
                ConnectionRows::Connections => true,
                ConnectionRows::Handles => false,
                ConnectionRows::Both => {
                    self.handles.range((slot, HandleId(0))..=whole).next().is_none()
                }
            };
            let own = (done != Some(whole)).then(|| row(whole, has_own_row));
            handles.map(move |(&key, _)| row(key, true)).chain(own)
        })
    }

    /// Also for a row of one of its handles.
    pub(super) fn connection_status(&self, slot: Slot, keyword: &str) -> Option<Value> {
        let entry = &self.connections.slab[slot];
        let (application, remote) =
            (&entry.connection.application, entry.connection.remote.as_ref());
        Some(match keyword {
            "APPLTAG" => application.name.as_str().into(),
            "APPLTYPE" => if application.is_worker { "SYSTEM" } else { "USER" }.into(),
            "CHANNEL" => remote?.channel.as_str().into(),
            "CONNAME" => Value::Text(remote?.address.to_string()),
            "EXTCONN" => {
                let tag = format!("AMQC{:<12.12}", self.manager.as_ref()?.name.as_str());
                Value::Text(tag.bytes().fold(String::new(), |mut digits, byte| {
                    let _ = write!(digits, "{byte:02X}");
                    digits
                }))
            }
            "PID" => Value::Integer(application.pid.into()),
            "UOWSTATE" => if entry.unit.messages.is_empty() { "NONE" } else { "ACTIVE" }.into(),
            "USERID" => application.user.as_str().into(),
            _ => return None,
        })
    }

    fn opened_status(&self, key: HandleKey, keyword: &str) -> Option<Value> {
        let Some(handle) = self.handles.get(&key) else { return Some("".into()) };
        match keyword {
            "OBJNAME" => Some(self.queues.slab[handle.named].definition.name.as_str().into()),
            "OPENOPTS" => {
                let given = OPEN_OPTIONS.iter().filter(|(option, _)| handle.options.has(*option));
                Some(Value::Text(given.map(|(_, word)| *word).collect::<Vec<_>>().join(",")))
            }
            _ => self.handle_status(key, keyword),
        }
    }
}
