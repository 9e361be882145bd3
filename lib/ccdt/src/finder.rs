//! Which source of channels a connection uses, and which of its channels.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{self, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use mqi::Reason;

use crate::channel::MAX_MESSAGE_BYTES;
use crate::{Channel, Environment, Failure, Settings, file, order, table};

/// How many different warnings a process logs.
const MAX_WARNINGS: usize = 100;

/// What the program itself says.
#[derive(Clone, Debug, Default)]
pub struct Given {
    /// An MQCD.
    pub channel: Option<Channel>,
    pub table_url: Option<String>,
    /// Narrows a table to one channel's name. Since a table may repeat a name, this may also be in
    /// MQSERVER's form, and then the entries with those addresses are used if there are any.
    pub selected_channel: Option<String>,
}

/// The first source that is there is the only one used.
#[derive(Clone, Debug)]
enum Source {
    None,
    Channel(Channel),
    Table { path: PathBuf, if_missing: Reason },
}

/// Says where to look for one queue manager or group.
#[derive(Clone, Debug)]
pub struct Finder {
    environment: Environment,
    settings: Settings,
    name: String,
    source: Source,
    selected_channel: Option<String>,
}

impl Finder {
    pub fn new(environment: Environment, name: &str, given: Given) -> Result<Self, Failure> {
        let settings = Settings::find(&environment)?;
        let source = Source::find(given.channel, given.table_url, &environment, &settings)?;
        let (name, selected_channel) = (name.trim().to_owned(), given.selected_channel);
        Ok(Self { environment, settings, name, source, selected_channel })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// Whether anything says where queue managers are.
    pub fn is_configured(&self) -> bool {
        !matches!(self.source, Source::None)
    }

    /// Whether any queue manager that answers will do, whatever its name.
    pub fn is_group(&self) -> bool {
        self.name.is_empty() || self.name.starts_with('*')
    }

    /// The channels to try, in order, by the table as it is now. There is at least one.
    pub fn candidates(&self) -> Result<Vec<Channel>, Failure> {
        let members = self.members()?;
        Ok(match &self.source {
            Source::Table { path, .. } if self.selected_channel.is_none() => {
                let host = self.environment.get("HOSTNAME").unwrap_or_default();
                order::preferred(path, self.group(), members, host)
            }
            _ => members,
        })
    }

    /// The same in a newly drawn order, whatever their affinity.
    pub fn candidates_afresh(&self) -> Result<Vec<Channel>, Failure> {
        self.members().map(order::afresh)
    }

    /// Makes this process prefer the other members of the channel's group.
    pub fn note_failure(&self, channel: &Channel) {
        if let Source::Table { path, .. } = &self.source {
            order::demote(path, channel);
        }
    }

    fn group(&self) -> &str {
        self.name.strip_prefix('*').unwrap_or(&self.name)
    }

    fn members(&self) -> Result<Vec<Channel>, Failure> {
        let mut members = match &self.source {
            Source::Channel(channel) => vec![channel.clone()],
            Source::Table { path, if_missing } => {
                self.members_in(path, *if_missing).map_err(|it| {
                    Failure::new(
                        it.reason,
                        format!("channel table {}: {}", path.display(), it.cause),
                    )
                })?
            }
            Source::None => {
                let cause = "no client channel is defined: set MQSERVER, MQCCDTURL or MQCHLLIB";
                return Err(Failure::new(Reason::Q_MGR_NAME_ERROR, cause));
            }
        };
        for channel in members.iter_mut().filter(|channel| channel.message_bytes == 0) {
            channel.message_bytes = MAX_MESSAGE_BYTES;
        }
        match &self.settings.unmet_demand {
            Some(setting) if members.iter().any(|channel| !channel.cipher.is_empty()) => {
                let cause = format!("{setting} asks for something that PairMQ's TLS does not do");
                Err(Failure::new(Reason::SSL_INITIALIZATION_ERROR, cause))
            }
            _ => Ok(members),
        }
    }

    fn members_in(&self, path: &Path, if_missing: Reason) -> Result<Vec<Channel>, Failure> {
        let wrong = |cause| Failure::new(Reason::CLIENT_CONN_ERROR, cause);
        let text = file::read_text(path).map_err(|error| match error.kind() {
            ErrorKind::InvalidData => wrong(error.to_string()),
            _ => Failure::new(if_missing, error.to_string()),
        })?;
        let table::Table { mut entries, warnings } = table::read(&text).map_err(wrong)?;
        for warning in warnings {
            self.warn_once(format!("channel table {}: {warning}", path.display()));
        }
        let group = self.group();
        entries.retain(|entry| entry.channel.queue_manager == group);
        let mut wanted = format!("the queue manager name (QMNAME) {group:?}");
        if let Some(selected) = &self.selected_channel {
            let named = || Channel { name: selected.clone(), ..Channel::default() };
            let selected = selected.parse().unwrap_or_else(|_| named());
            entries.retain(|entry| entry.channel.name == selected.name);
            let is_there = |entry: &table::Entry| entry.channel.addresses == selected.addresses;
            if entries.iter().any(is_there) {
                entries.retain(is_there);
            }
            wanted += &format!(" and the channel name {:?}", selected.name);
        }
        if let Some(entry) = entries.iter().find(|entry| entry.has_exit) {
            let cause = format!("{} has an exit, which is not supported", entry.channel.name);
            return Err(Failure::new(Reason::CLIENT_EXIT_LOAD_ERROR, cause));
        }
        if entries.is_empty() {
            return Err(Failure::new(Reason::Q_MGR_NAME_ERROR, format!("no entry has {wanted}")));
        }
        Ok(entries.into_iter().map(|entry| entry.channel).collect())
    }

    fn warn_once(&self, warning: String) {
        static LOGGED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        let mut logged = LOGGED.lock().unwrap_or_else(PoisonError::into_inner);
        if logged.len() < MAX_WARNINGS && logged.insert(warning.clone()) {
            self.environment.log(&warning);
        }
    }
}

impl Source {
    fn find(
        channel: Option<Channel>,
        table_url: Option<String>,
        environment: &Environment,
        settings: &Settings,
    ) -> Result<Self, Failure> {
        if let Some(channel) = channel {
            return Ok(Self::Channel(channel));
        }
        if let Some(url) = table_url {
            return Ok(Self::table(&located(&url)?, Reason::CCDT_URL_ERROR));
        }
        if let Some(server) = environment.get("MQSERVER") {
            let wrong =
                |cause| Failure::new(Reason::Q_MGR_NAME_ERROR, format!("MQSERVER: {cause}"));
            return server.parse().map(Self::Channel).map_err(wrong);
        }
        if let Some(channel) = &settings.server {
            return Ok(Self::Channel(channel.clone()));
        }
        if let Some(url) = environment.get("MQCCDTURL") {
            return Ok(Self::table(&located(url)?, Reason::CCDT_URL_ERROR));
        }
        let is_named = !settings.table_name.is_empty();
        let name = if is_named { &settings.table_name } else { table::DEFAULT_NAME };
        let usual = || environment.data_folders().map(|folder| folder.join(name));
        let path = if settings.table_folder.is_empty() {
            let missing = || is_named.then(|| usual().next().unwrap_or_else(|| name.into()));
            usual().find(|path| path.exists()).or_else(missing)
        } else {
            Some(located(&settings.table_folder)?.join(name))
        };
        Ok(path.map_or(Self::None, |path| Self::table(&path, Reason::Q_MGR_NAME_ERROR)))
    }

    /// A reconnection reads the same table, though the program may have changed its folder.
    fn table(path: &Path, if_missing: Reason) -> Self {
        Self::Table { path: path::absolute(path).unwrap_or_else(|_| path.to_owned()), if_missing }
    }
}

fn located(url: &str) -> Result<PathBuf, Failure> {
    let wrong = |cause| Failure::new(Reason::CCDT_URL_ERROR, format!("channel table: {cause}"));
    file::path_of(url).map_err(wrong)
}
