//! mqclient.ini: stanzas that begin `Name:`, and hold `Key=value` lines.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mqi::Reason;

use crate::{Channel, DefaultReconnect, Environment, Failure, file};

const FILE_NAME: &str = "mqclient.ini";
const MAX_SECONDS: f64 = 999_999_999.0;

type Setter = fn(&mut Settings, &str) -> Result<(), String>;

/// Each key that is acted on, with its stanza.
const KEYS: [(&str, &str, Setter); 10] = [
    ("CHANNELS", "ChannelDefinitionDirectory", |it, text| set(&mut it.table_folder, text.into())),
    ("CHANNELS", "ChannelDefinitionFile", |it, text| set(&mut it.table_name, text.into())),
    ("CHANNELS", "ConnectionAge", |it, text| {
        set(&mut it.connection_age, Some(seconds(text)?).filter(|age| !age.is_zero()))
    }),
    ("CHANNELS", "DefRecon", |it, text| set(&mut it.default_reconnect, Some(text.parse()?))),
    ("CHANNELS", "MQReconnectTimeout", |it, text| set(&mut it.reconnect_timeout, seconds(text)?)),
    ("CHANNELS", "ReconDelay", |it, text| set(&mut it.reconnect_delays, delays(text)?)),
    ("CHANNELS", "ServerConnectionParms", |it, text| set(&mut it.server, Some(text.parse()?))),
    ("SSL", "CertificateLabel", |it, text| set(&mut it.certificate_label, text.into())),
    ("SSL", "SSLKeyRepository", |it, text| set(&mut it.key_repository, text.into())),
    ("TCP", "Connect_Timeout", |it, text| {
        let timeout = Some(seconds(text)?).filter(|timeout| !timeout.is_zero());
        set(&mut it.connect_timeout, timeout.unwrap_or(Settings::default().connect_timeout))
    }),
];

/// What TLS cannot be asked for here: the key, its variable, and the values that ask for nothing.
const DEMANDS: [(&str, &str, &[&str]); 8] = [
    ("AllowedCipherSpecs", "", &["ALL"]),
    ("CDPCheckExtensions", "", &["NO", "N", "FALSE"]),
    ("EncryptionPolicySuiteB", "MQSUITEB", &["NONE"]),
    ("MinimumRSAKeySize", "", &["1", "512", "1024", "2048"]),
    ("OCSPAuthentication", "", &["OPTIONAL", "WARN"]),
    ("OCSPCheckExtensions", "", &["NO", "N", "FALSE"]),
    ("SSLCryptoHardware", "MQSSLCRYP", &[]),
    ("SSLFipsRequired", "MQSSLFIPS", &["NO", "N", "FALSE"]),
];

/// What mqclient.ini says, and the variables that override it.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub default_reconnect: Option<DefaultReconnect>,
    pub reconnect_timeout: Duration,
    /// Each wait, and the most that chance adds to it. There is at least one, and the last repeats.
    pub reconnect_delays: Vec<(Duration, Duration)>,
    pub connect_timeout: Duration,
    pub key_repository: String,
    pub certificate_label: String,
    /// About how long a client of a group stays with one member before it chooses again.
    pub connection_age: Option<Duration>,
    pub(crate) server: Option<Channel>,
    pub(crate) table_folder: String,
    pub(crate) table_name: String,
    /// A setting that would weaken TLS if it were ignored.
    pub(crate) unmet_demand: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        let delays = [1, 2, 4, 8, 16, 25].map(Duration::from_secs);
        Self {
            default_reconnect: None,
            reconnect_timeout: Duration::from_secs(1800),
            reconnect_delays: delays.map(|delay| (delay, delay / 4)).into(),
            connect_timeout: Duration::from_secs(20),
            key_repository: String::new(),
            certificate_label: String::new(),
            connection_age: None,
            server: None,
            table_folder: String::new(),
            table_name: String::new(),
            unmet_demand: None,
        }
    }
}

impl Settings {
    pub fn find(environment: &Environment) -> Result<Self, Failure> {
        let mut settings = Self::read_first(environment)
            .map_err(|cause| Failure::new(Reason::CLIENT_CONN_ERROR, cause))?;
        for (name, field) in [
            ("MQCERTLABL", &mut settings.certificate_label),
            ("MQCHLLIB", &mut settings.table_folder),
            ("MQCHLTAB", &mut settings.table_name),
            ("MQSSLKEYR", &mut settings.key_repository),
        ] {
            if let Some(value) = environment.get(name) {
                value.clone_into(field);
            }
        }
        for (_, name, harmless) in DEMANDS {
            if let Some(value) = environment.get(name) {
                settings.note_demand(name, value, harmless);
            }
        }
        Ok(settings)
    }

    /// As in IBM MQ, a file that cannot be opened is passed over.
    fn read_first(environment: &Environment) -> Result<Self, String> {
        let named = environment.get("MQCLNTCF").map(file::path_of).transpose();
        let named = named.map_err(|cause| format!("MQCLNTCF: {cause}"))?;
        let folders = (environment.working_folder().into_iter())
            .chain(environment.data_folders())
            .chain(environment.get("HOME").map(Path::new));
        let usual: Vec<PathBuf> = folders.map(|folder| folder.join(FILE_NAME)).collect();
        for path in named.iter().chain(&usual) {
            let place = path.display();
            match file::read_text(path) {
                Ok(text) => return Self::parse(&text).map_err(|cause| format!("{place}: {cause}")),
                Err(error) if error.kind() == ErrorKind::InvalidData => {
                    return Err(format!("{place}: {error}"));
                }
                Err(error) if Some(path) == named.as_ref() => {
                    environment.log(&format!("MQCLNTCF is passed over: {place}: {error}"));
                }
                Err(_) => {}
            }
        }
        Ok(Self::default())
    }

    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let mut settings = Self::default();
        let mut stanza = None;
        for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
            let line = without_comment(line);
            let result = match (line.split_once('='), stanza.as_deref()) {
                _ if line.is_empty() => Ok(()),
                (Some((key, value)), Some(stanza)) => settings.take(stanza, key.trim(), value),
                (None, _) if line.ends_with(':') => {
                    set(&mut stanza, Some(line.trim_end_matches(':').trim().to_owned()))
                }
                (_, None) => Err("a stanza must come first, such as `CHANNELS:`".into()),
                (None, _) => Err("it is neither `Stanza:` nor `Key=value`".into()),
            };
            result.map_err(|cause| format!("line {}: {cause}", index + 1))?;
        }
        Ok(settings)
    }

    fn take(&mut self, stanza: &str, key: &str, value: &str) -> Result<(), String> {
        let value = value.trim();
        let value = value.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(value);
        if value.is_empty() {
            return Ok(());
        }
        if stanza.eq_ignore_ascii_case("PreConnect") {
            return Err("exits are not supported".into());
        }
        if let Some((key, _, harmless)) = DEMANDS.iter().find(|it| it.0.eq_ignore_ascii_case(key)) {
            self.note_demand(key, value, harmless);
        }
        match KEYS.iter().find(|known| known.1.eq_ignore_ascii_case(key)) {
            Some((home, key, _)) if !home.eq_ignore_ascii_case(stanza) => {
                Err(format!("{key} belongs in the stanza {home}"))
            }
            Some((_, key, setter)) => setter(self, value).map_err(|it| format!("{key}: {it}")),
            None => Ok(()),
        }
    }

    /// The value is not kept, since a token's has its password in it.
    fn note_demand(&mut self, name: &str, value: &str, harmless: &[&str]) {
        if !harmless.iter().any(|harmless| harmless.eq_ignore_ascii_case(value)) {
            self.unmet_demand = Some(name.to_owned());
        }
    }
}

/// A comment begins with `#` or `;`, at the start of a line or after a blank.
fn without_comment(line: &str) -> &str {
    let mut marks = line.match_indices(['#', ';']).map(|(at, _)| &line[..at]);
    let before = marks.find(|before| before.is_empty() || before.ends_with(char::is_whitespace));
    before.unwrap_or(line).trim()
}

fn set<T>(field: &mut T, value: T) -> Result<(), String> {
    *field = value;
    Ok(())
}

fn seconds(text: &str) -> Result<Duration, String> {
    let number = text.parse().ok().filter(|number| (0.0..=MAX_SECONDS).contains(number));
    let duration = number.and_then(|number| Duration::try_from_secs_f64(number).ok());
    duration.ok_or_else(|| format!("{text:?} is not a number of seconds from 0 to {MAX_SECONDS}"))
}

/// `(1000,200)(2000,200)`, in milliseconds.
fn delays(text: &str) -> Result<Vec<(Duration, Duration)>, String> {
    let milliseconds = |text: &str| Some(Duration::from_millis(text.parse::<u32>().ok()?.into()));
    let pair = |text: &str| {
        let inside = text.trim_start_matches(',').strip_prefix('(')?.strip_suffix(')')?;
        let (delay, jitter) = inside.split_once(',').unwrap_or((inside, "0"));
        Some((milliseconds(delay)?, milliseconds(jitter)?))
    };
    let packed = text.replace(char::is_whitespace, "");
    let pairs = packed.split_inclusive(')').map(pair).collect::<Option<Vec<_>>>();
    let pairs = pairs.filter(|pairs| !pairs.is_empty());
    pairs.ok_or_else(|| format!("{text:?} is not a list of (delay,jitter) in milliseconds"))
}
