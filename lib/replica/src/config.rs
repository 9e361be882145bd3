//! `replica/config.json`: who a replica is, and where the others are.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use protocol::home::Folder;
use serde::{Deserialize, Serialize};

/// It also stands for the layouts of the log's values, and of replication's keys in the journal.
const VERSION: u32 = 1;
const NAME_BYTES_MAX: usize = 32;
const ADDRESS_BYTES_MAX: usize = 260;
const PATIENCE_LIMITS_MS: RangeInclusive<u64> = 500..=60_000;
pub const PATIENCE_MS: u64 = 1200;

/// Stands for one copy of the data. A replica that has lost its copy takes a new one, so that its
/// forgotten votes and acknowledgements cannot count twice.
pub type MemberId = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub id: MemberId,
    /// The founder's first ID. None until the group has formed.
    pub group: Option<MemberId>,
    /// It was a single queue manager, so it may found a group but never join one.
    pub is_converted: bool,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Config {
    version: u32,
    pub name: String,
    /// Each member's `HOST:PORT` by its name, this one's included.
    pub members: BTreeMap<String, String>,
    pub patience_ms: u64,
    pub identity: Identity,
    /// Derived from the group's secret.
    pub key: [u8; 32],
}

impl Config {
    pub fn new(
        name: String,
        members: BTreeMap<String, String>,
        patience_ms: u64,
        identity: Identity,
        key: [u8; 32],
    ) -> Result<Self, String> {
        Self { version: VERSION, name, members, patience_ms, identity, key }.checked()
    }

    pub fn path(folder: &Folder) -> PathBuf {
        crate::path(folder).join("config.json")
    }

    /// None for a single queue manager.
    pub fn load(folder: &Folder) -> io::Result<Option<Self>> {
        let path = Self::path(folder);
        let failed = |kind, cause: String| {
            io::Error::new(kind, format!("cannot read {}: {cause}", path.display()))
        };
        match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(failed(error.kind(), error.to_string())),
            Ok(text) => Self::parse(&text)
                .map(Some)
                .map_err(|cause| failed(io::ErrorKind::InvalidData, cause)),
        }
    }

    pub fn save(&self, folder: &Folder) -> io::Result<()> {
        let text = serde_json::to_string_pretty(self)? + "\n";
        crate::replace_file(folder, &Self::path(folder), text.as_bytes())
    }

    pub fn address(&self) -> &str {
        &self.members[&self.name]
    }

    /// How long a member may be silent before it counts as gone.
    pub fn patience(&self) -> Duration {
        Duration::from_millis(self.patience_ms)
    }

    fn parse(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let text = text.trim_start_matches('\u{feff}');
        match serde_json::from_str(text).map_err(|error| error.to_string())? {
            Versioned { version: VERSION } => {
                serde_json::from_str::<Self>(text).map_err(|error| error.to_string())?.checked()
            }
            Versioned { version } => {
                Err(format!("it has format {version}, and this program reads format {VERSION}"))
            }
        }
    }

    fn checked(self) -> Result<Self, String> {
        for (name, address) in &self.members {
            let is_plain = |it: char| it.is_ascii_alphanumeric() || "._-".contains(it);
            if !(1..=NAME_BYTES_MAX).contains(&name.len()) || !name.chars().all(is_plain) {
                return Err(format!(
                    "{name:?} is no replica's name: use 1 to {NAME_BYTES_MAX} letters, digits, \
                     '.', '_' or '-'"
                ));
            }
            if !is_address(address) {
                return Err(format!("{address:?} is no address: write HOST:PORT or [::1]:PORT"));
            }
            if self.members.values().filter(|other| *other == address).count() > 1 {
                return Err(format!("two members have the address {address}"));
            }
        }
        let (count, (least, most)) = (self.members.len(), PATIENCE_LIMITS_MS.into_inner());
        if ![3, 5].contains(&count) {
            Err(format!("a group has 3 or 5 members, not {count}"))
        } else if !self.members.contains_key(&self.name) {
            Err(format!("replica {:?} is not among the peers, which must list it too", self.name))
        } else if !PATIENCE_LIMITS_MS.contains(&self.patience_ms) {
            Err(format!("the patience is from {least} to {most} ms, not {}", self.patience_ms))
        } else {
            Ok(self)
        }
    }
}

fn is_address(text: &str) -> bool {
    text.rsplit_once(':').is_some_and(|(host, port)| {
        let is_bracketed = host.starts_with('[') && host.ends_with(']');
        text.len() <= ADDRESS_BYTES_MAX
            && text.chars().all(|it| it.is_ascii_graphic())
            && !host.is_empty()
            && (is_bracketed || !host.contains(':'))
            && port.parse::<u16>().is_ok_and(|port| port > 0)
    })
}

/// Reads `a=HOST:PORT,b=HOST:PORT,c=HOST:PORT`.
pub fn parse_members(text: &str) -> Result<BTreeMap<String, String>, String> {
    let mut members = BTreeMap::new();
    for member in text.split(',').map(str::trim).filter(|member| !member.is_empty()) {
        let (name, address) =
            member.split_once('=').ok_or_else(|| format!("write {member:?} as NAME=HOST:PORT"))?;
        if members.insert(name.trim().to_owned(), address.trim().to_owned()).is_some() {
            return Err(format!("two members have the name {name:?}"));
        }
    }
    Ok(members)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT_1: &str = r#"{"version":1,"name":"b","members":{"a":"h:1","b":"h:2","c":"[::1]:3"},
        "patience_ms":1200,"identity":{"id":7,"group":18446744073709551615,"is_converted":false},
        "key":[9,9,9,9,9,9,9,9,9,9,9,9,9,9,9,9,9,9,9,9,9,9,9,9,9,9,9,9,9,9,9,9]}"#;

    fn config(name: &str, members: &str) -> Result<Config, String> {
        let identity = Identity { id: 7, group: Some(u64::MAX), is_converted: false };
        Config::new(name.into(), parse_members(members)?, PATIENCE_MS, identity, [9; 32])
    }

    #[test]
    fn format_1_is_read_however_an_editor_saves_it() {
        let expected = config("b", "a=h:1, b = h:2,c=[::1]:3,");
        for text in [FORMAT_1.to_owned(), format!("\u{feff}{}\r\n", FORMAT_1.replace('\n', "\r\n"))]
        {
            assert!(Config::parse(&text) == expected);
        }
        let newer = Config::parse(r#"{"version":2}"#).err().unwrap();
        assert_eq!(newer, "it has format 2, and this program reads format 1");
    }

    #[test]
    fn a_bad_group_is_refused_with_its_fault() {
        for (name, members, fault) in [
            ("a", "a=h:1,b=h:2", "3 or 5 members, not 2"),
            ("d", "a=h:1,b=h:2,c=h:3", "not among the peers"),
            ("a", "a=h:1,a=h:2,c=h:3", "two members have the name"),
            ("a", "a=h:1,b=h:1,c=h:3", "two members have the address"),
            ("a", "a=h:1,b=h,c=h:3", "is no address"),
            ("a", "a=h:1,b=::1:2,c=h:3", "is no address"),
            ("a", "a=h:1,b/=h:2,c=h:3", "no replica's name"),
            ("a", "h:1,b=h:2,c=h:3", "NAME=HOST:PORT"),
        ] {
            assert!(config(name, members).err().unwrap().contains(fault), "{members}");
        }
    }
}
