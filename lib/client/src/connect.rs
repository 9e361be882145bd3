//! Making a connection: to a queue manager on this host, or through a channel.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fmt};

use ccdt::{Channel, DefaultReconnect, Environment, Finder, Given};
use mqi::NameError;
use nix::unistd::{Uid, User};
use protocol::home::{Folder, Home};
use protocol::ids::ConnectionId;
use protocol::link::{Attach, MAX_CREDENTIAL_BYTES};
use zerocopy::IntoBytes;

use crate::conversation::Conversation;
use crate::local::Local;
use crate::session::Session;
use crate::tcp::{Lookout, Members, Reconnection};
use crate::{Connection, Error, Reason, Text};

/// How the queue manager is reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Binding {
    /// Through a channel if one is given, if `MQ_CONNECT_TYPE` is `CLIENT`, or if there is no such
    /// queue manager on this host and the environment names a channel.
    #[default]
    Any,
    /// On this host, through shared memory.
    Local,
    /// Through a channel, over TCP.
    Client,
}

/// Whether a connection over TCP is made again once it is lost. A cut link is resumed in any case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reconnect {
    /// As `mqclient.ini` or the channel says.
    #[default]
    AsDefined,
    /// MQCNO_RECONNECT_DISABLED.
    Never,
    /// To any queue manager that the name leads to (MQCNO_RECONNECT).
    Any,
    /// MQCNO_RECONNECT_Q_MGR.
    SameQueueManager,
}

#[derive(Clone, Default)]
struct Password(Vec<u8>);

impl fmt::Debug for Password {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("..")
    }
}

/// How to connect, for more than [`Connection::connect`] says.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Connect {
    queue_manager: String,
    application: Option<String>,
    home: Option<PathBuf>,
    binding: Binding,
    reconnect: Reconnect,
    user: String,
    password: Password,
    server: Option<String>,
    given: Given,
    environment: Option<Environment>,
    key_repository: Option<String>,
    certificate_label: Option<String>,
}

impl Connect {
    /// An empty name means the default queue manager, and `*GROUP` any member of a group.
    pub fn new(queue_manager: &str) -> Self {
        Self { queue_manager: queue_manager.trim_end().to_owned(), ..Self::default() }
    }

    /// The name that messages and displays show, in place of the program's.
    pub fn application(self, name: &str) -> Self {
        Self { application: Some(name.to_owned()), ..self }
    }

    /// Looks for a local queue manager under `home`, whatever `$PAIRMQ_HOME` says.
    pub fn home(self, home: &Path) -> Self {
        Self { home: Some(home.to_owned()), binding: Binding::Local, ..self }
    }

    /// Local or through a channel.
    pub fn binding(self, binding: Binding) -> Self {
        Self { binding, ..self }
    }

    /// What to do when the connection is lost.
    pub fn reconnect(self, reconnect: Reconnect) -> Self {
        Self { reconnect, ..self }
    }

    /// A user and password (MQCSP).
    pub fn credentials(self, user: &str, password: impl AsRef<[u8]>) -> Self {
        Self { user: user.to_owned(), password: Password(password.as_ref().to_vec()), ..self }
    }

    /// The channel, written as in `MQSERVER`: `CHANNEL/TCP/host(port)`.
    pub fn server(self, server: &str) -> Self {
        Self { server: Some(server.to_owned()), ..self }
    }

    /// The JSON channel table, as a path or a `file:` URL.
    pub fn table_url(mut self, url: &str) -> Self {
        self.given.table_url = Some(url.to_owned());
        self
    }

    /// Takes only the table's channel of this name, such as an earlier
    /// [`Connection::channel_name`] (MQCNO_USE_CD_SELECTION).
    pub fn selected_channel(mut self, name: &str) -> Self {
        self.given.selected_channel = Some(name.to_owned());
        self
    }

    /// The folder of the PEM files for TLS.
    pub fn key_repository(self, path: &str) -> Self {
        Self { key_repository: Some(path.to_owned()), ..self }
    }

    /// Which certificate of the repository to present.
    pub fn certificate_label(self, label: &str) -> Self {
        Self { certificate_label: Some(label.to_owned()), ..self }
    }

    #[doc(hidden)]
    pub fn channel(mut self, channel: Channel) -> Self {
        self.given.channel = Some(channel);
        self
    }

    /// In place of the process's variables.
    #[doc(hidden)]
    pub fn environment(self, environment: Environment) -> Self {
        Self { environment: Some(environment), ..self }
    }

    /// Connects.
    pub fn connect(&self) -> Result<Connection, Error> {
        let environment = || self.environment.clone().unwrap_or_else(Environment::of_process);
        let is_client = match self.binding {
            Binding::Any => {
                self.server.is_some()
                    || self.given.channel.is_some()
                    || self.given.table_url.is_some()
                    || environment()
                        .get("MQ_CONNECT_TYPE")
                        .is_some_and(|it| it.eq_ignore_ascii_case("CLIENT"))
            }
            binding => binding == Binding::Client,
        };
        let not_local = match (!is_client).then(|| self.folder()) {
            Some(Ok(folder)) => return Connection::over(self.start_local(folder)?),
            Some(Err(error)) if self.binding == Binding::Local => return Err(error),
            Some(Err(error)) => Some(error),
            None => None,
        };
        let mut given = self.given.clone();
        if let Some(server) = &self.server {
            let channel =
                server.parse().map_err(|cause| Error::because(Reason::CLIENT_CONN_ERROR, cause));
            given.channel = Some(channel?);
        }
        let finder = Finder::new(environment(), &self.queue_manager, given)?;
        match not_local {
            Some(error) if !finder.is_configured() => Err(error),
            _ => Connection::over(self.start_remote(finder)?),
        }
    }

    fn folder(&self) -> Result<Folder, Error> {
        let home = self
            .home
            .as_deref()
            .map_or_else(Home::from_environment, Home::at)
            .map_err(name_error)?;
        let queue_manager = match self.queue_manager.parse() {
            Err(NameError::Empty) => home
                .default_queue_manager()
                .ok_or_else(|| name_error("there is no default queue manager"))?,
            parsed => parsed.map_err(name_error)?,
        };
        let folder = home.folder(queue_manager);
        if !folder.exists() {
            let home = home.path().display();
            return Err(name_error(format!("there is no queue manager {queue_manager} in {home}")));
        }
        Ok(folder)
    }

    /// The attach, and the texts that follow it.
    fn attach(&self, own_user: &str) -> Result<(Attach, Vec<u8>), Error> {
        let application = Text::truncating(&self.application.clone().unwrap_or_else(program_name));
        let texts = [own_user.as_bytes(), self.user.as_bytes(), &self.password.0];
        if texts.iter().any(|text| text.len() > MAX_CREDENTIAL_BYTES) {
            let cause = format!("a user or a password has at most {MAX_CREDENTIAL_BYTES} bytes");
            return Err(Error::because(Reason(libmqm_sys::MQRC_CSP_ERROR), cause));
        }
        let text_bytes = texts.map(|text| text.len().try_into().unwrap_or(u32::MAX));
        Ok((
            Attach { text_bytes, ..Attach::new(new_connection_id()?, application) },
            texts.concat(),
        ))
    }

    fn start_local(&self, folder: Folder) -> Result<Conversation, Error> {
        let (attach, credentials) = self.attach("")?;
        let dialler = Box::new(Local::new(folder, attach.connection));
        Session::start(dialler, false, attach, credentials).map(Conversation::new)
    }

    fn start_remote(&self, finder: Finder) -> Result<Conversation, Error> {
        let own_user = User::from_uid(Uid::effective()).ok().flatten();
        let own_user = own_user.map_or_else(|| Uid::effective().to_string(), |user| user.name);
        let (mut attach, credentials) = self.attach(&own_user)?;
        if !finder.is_group() {
            let name: mqi::QueueManagerName = self.queue_manager.parse().map_err(name_error)?;
            attach.queue_manager = name.field();
        }
        let (lookout, delays) =
            Lookout::new().map_err(|error| Error::because(Reason::RESOURCE_PROBLEM, error))?;
        let settings = finder.settings().clone();
        let members = Arc::new(Members {
            finder,
            attach,
            credentials,
            key_repository: self.key_repository.clone().unwrap_or(settings.key_repository),
            certificate_label: self.certificate_label.clone().unwrap_or(settings.certificate_label),
            lookout: Arc::clone(&lookout),
            last_answered: Default::default(),
        });
        let reconnect = |channel: &Channel| {
            self.reconnect.given(settings.default_reconnect.unwrap_or(channel.default_reconnect))
        };
        let (session, channel) =
            members.connect_to_any(|channel| reconnect(channel) != Reconnect::Never)?;
        let reconnection = match reconnect(&channel) {
            Reconnect::Never => None,
            how => Some(Reconnection::new(members, how == Reconnect::SameQueueManager, delays)),
        };
        let (channel, lookout) = (Some(channel), Some(lookout));
        Ok(Conversation { channel, lookout, reconnection, ..Conversation::new(session) })
    }
}

impl Reconnect {
    /// DISABLED on either side wins, and otherwise what the application has said.
    fn given(self, default: DefaultReconnect) -> Self {
        match (self, default) {
            (_, DefaultReconnect::Disabled) | (Self::AsDefined, DefaultReconnect::No) => {
                Self::Never
            }
            (Self::AsDefined, DefaultReconnect::Yes) => Self::Any,
            (Self::AsDefined, DefaultReconnect::QueueManager) => Self::SameQueueManager,
            (stated, _) => stated,
        }
    }
}

pub fn new_connection_id() -> Result<ConnectionId, Error> {
    let mut id = ConnectionId::default();
    getrandom::fill(id.as_mut_bytes())
        .map_err(|error| Error::because(Reason::RESOURCE_PROBLEM, error))?;
    Ok(id)
}

fn program_name() -> String {
    let program = env::args_os().next().unwrap_or_default();
    Path::new(&program).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn name_error(cause: impl fmt::Display) -> Error {
    Error::because(Reason::Q_MGR_NAME_ERROR, cause)
}
