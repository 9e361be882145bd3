//! The client channel definition table, in IBM's JSON form.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde_json::{Value, json};

use crate::channel::MAX_MESSAGE_BYTES;
use crate::{Address, Channel};

/// The name that a table has unless it is given another.
pub const DEFAULT_NAME: &str = "AMQCLCHL.TAB";

const BINARY_MAGIC: &str = "AMQR";
const MAX_WEIGHT: u32 = 99;
const MAX_HEARTBEAT_S: u32 = 999_999;

/// IBM's keys that change nothing here. Each covers those under it.
const IGNORED: [&str; 8] = [
    "compression",
    "connectionmanagement.disconnectinterval",
    "connectionmanagement.keepaliveinterval",
    "connectionmanagement.localaddress",
    "connectionmanagement.sharingconversations",
    "exits",
    "general.description",
    "timestamps",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub entries: Vec<Entry>,
    /// What was passed over.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub channel: Channel,
    /// Such an entry must not be used, since the exit would not run.
    pub has_exit: bool,
}

pub fn read(text: &str) -> Result<Table, String> {
    if text.starts_with(BINARY_MAGIC) {
        return Err(
            "it is IBM's binary channel table, and only JSON tables are supported; list it \
                    with IBM's `runmqsc -n`, and define its channels on a PairMQ queue manager, \
                    which writes them to @ipcc/AMQCLCHL.TAB as JSON"
                .into(),
        );
    }
    let root = serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
    let mut root = Fields::of(root)?;
    if !root.0.contains_key("channel") {
        return Err("it has no \"channel\" array".into());
    }
    let mut table = Table::default();
    for (index, value) in root.list("channel")?.into_iter().enumerate() {
        let place = |cause| format!("channel {}: {cause}", index + 1);
        let mut warnings = Vec::new();
        table.entries.extend(entry(value, &mut warnings).map_err(place)?);
        table.warnings.extend(warnings.into_iter().map(place));
    }
    table.warnings.extend(root.unknown());
    Ok(table)
}

fn entry(value: Value, warnings: &mut Vec<String>) -> Result<Option<Entry>, String> {
    let mut fields = Fields::of(value)?;
    let kind: String = fields.take("type")?.unwrap_or_default();
    if !kind.is_empty() && !kind.eq_ignore_ascii_case("clientConnection") {
        warnings.push(format!("its type is {kind:?}, so it is passed over"));
        return Ok(None);
    }
    let usual = Channel::default();
    let mut addresses = Vec::new();
    for value in fields.list("clientConnection.connection")? {
        let mut address = Fields::of(value)?;
        let host: String = address.take("host")?.unwrap_or_default();
        addresses.push(Address::new(&host, address.take("port")?)?);
        warnings.extend(address.unknown());
    }
    // IBM's manual spells it both ways.
    let heartbeat_s = fields.up_to("connectionManagement.heartInterval", MAX_HEARTBEAT_S)?;
    let channel = Channel {
        name: fields.take("name")?.ok_or("it has no \"name\"")?,
        queue_manager: fields.take("clientConnection.queueManager")?.unwrap_or_default(),
        addresses,
        weight: fields.up_to("connectionManagement.clientWeight", MAX_WEIGHT)?.unwrap_or(0),
        affinity: fields.take("connectionManagement.affinity")?.unwrap_or_default(),
        default_reconnect: fields
            .take("connectionManagement.defaultReconnect")?
            .unwrap_or_default(),
        heartbeat_s: (fields.up_to("connectionManagement.heartbeatInterval", MAX_HEARTBEAT_S)?)
            .or(heartbeat_s)
            .unwrap_or(usual.heartbeat_s),
        message_bytes: (fields.up_to("general.maximumMessageLength", MAX_MESSAGE_BYTES)?)
            .unwrap_or(usual.message_bytes),
        cipher: fields.take("transmissionSecurity.cipherSpecification")?.unwrap_or_default(),
        certificate_label: fields
            .take("transmissionSecurity.certificateLabel")?
            .unwrap_or_default(),
        peer_pattern: fields.take("transmissionSecurity.certificatePeerName")?.unwrap_or_default(),
    };
    Channel::check_name(&channel.name)?;
    let has_exit = fields.0.iter().any(|(key, value)| is_under(key, "exits") && is_set(value));
    warnings.extend(fields.unknown());
    if channel.addresses.is_empty() {
        warnings.push("it has no clientConnection.connection, so it is passed over".into());
        return Ok(None);
    }
    Ok(Some(Entry { channel, has_exit }))
}

/// An object's values by their dotted paths, in lower case.
struct Fields(BTreeMap<String, Value>);

impl Fields {
    fn of(value: Value) -> Result<Self, String> {
        if !value.is_object() {
            return Err("an object in braces is expected".into());
        }
        let mut fields = Self(BTreeMap::new());
        fields.gather("", value);
        Ok(fields)
    }

    fn gather(&mut self, path: &str, value: Value) {
        let Value::Object(members) = value else {
            self.0.insert(path[1..].to_ascii_lowercase(), value);
            return;
        };
        for (key, value) in members {
            self.gather(&format!("{path}.{}", key.trim()), value);
        }
    }

    /// A blank string and null both mean that it is not set.
    fn take<T: FromStr<Err: ToString>>(&mut self, key: &str) -> Result<Option<T>, String> {
        let text = match self.0.remove(&key.to_ascii_lowercase()).filter(is_set) {
            None => return Ok(None),
            Some(Value::String(text)) => text,
            Some(Value::Number(number)) => number.to_string(),
            Some(_) => return Err(format!("{key} must be a string or a number")),
        };
        let value = text.trim().parse::<T>();
        value.map(Some).map_err(|error| format!("{key} is {text:?}: {}", error.to_string()))
    }

    fn up_to(&mut self, key: &str, most: u32) -> Result<Option<u32>, String> {
        match self.take(key)? {
            Some(number) if number > most => Err(format!("{key} is {number}, more than {most}")),
            number => Ok(number),
        }
    }

    fn list(&mut self, key: &str) -> Result<Vec<Value>, String> {
        let path = key.to_ascii_lowercase();
        match self.0.remove(&path) {
            Some(Value::Array(values)) => Ok(values),
            None | Some(Value::Null) if !self.0.keys().any(|it| is_under(it, &path)) => Ok(vec![]),
            _ => Err(format!("{key} must be an array in square brackets")),
        }
    }

    fn unknown(self) -> impl Iterator<Item = String> {
        let keys = self.0.into_keys().filter(|key| !IGNORED.iter().any(|it| is_under(key, it)));
        keys.map(|key| format!("the key {key:?} is unknown, and is passed over"))
    }
}

fn is_under(key: &str, path: &str) -> bool {
    key.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::String(text) => !text.trim().is_empty(),
        Value::Array(values) => values.iter().any(is_set),
        Value::Object(members) => members.values().any(is_set),
        Value::Bool(_) | Value::Number(_) => true,
    }
}

pub fn write<'a>(channels: impl IntoIterator<Item = &'a Channel>) -> String {
    let channels: Vec<Value> = channels.into_iter().map(written).collect();
    format!("{:#}\n", json!({ "channel": channels }))
}

fn written(channel: &Channel) -> Value {
    let address = |address: &Address| json!({ "host": address.host, "port": address.port });
    json!({
        "name": channel.name,
        "type": "clientConnection",
        "clientConnection": {
            "connection": channel.addresses.iter().map(address).collect::<Vec<_>>(),
            "queueManager": channel.queue_manager,
        },
        "connectionManagement": {
            "affinity": channel.affinity.word(),
            "clientWeight": channel.weight,
            "defaultReconnect": channel.default_reconnect.word(),
            "heartbeatInterval": channel.heartbeat_s,
        },
        "general": { "maximumMessageLength": channel.message_bytes },
        "transmissionSecurity": {
            "certificateLabel": channel.certificate_label,
            "certificatePeerName": channel.peer_pattern,
            "cipherSpecification": channel.cipher,
        },
    })
}
