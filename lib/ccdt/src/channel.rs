//! The client's end of a channel.

use std::fmt;
use std::str::FromStr;

const DEFAULT_PORT: u16 = 1414;
const MAX_NAME_BYTES: usize = 20;
#[allow(clippy::cast_possible_truncation)]
pub(crate) const MAX_MESSAGE_BYTES: u32 = mqi::MAX_MESSAGE_BYTES as u32;

/// A CLNTCONN definition, wherever it came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Channel {
    pub name: String,
    /// QMNAME: a queue manager or a group.
    pub queue_manager: String,
    /// CONNAME. They are tried in order.
    pub addresses: Vec<Address>,
    /// CLNTWGHT.
    pub weight: u32,
    pub affinity: Affinity,
    /// DEFRECON.
    pub default_reconnect: DefaultReconnect,
    /// HBINT.
    pub heartbeat_s: u32,
    /// MAXMSGL. A [`crate::Finder`] gives the most that there can be in place of 0.
    pub message_bytes: u32,
    /// SSLCIPH. Blank means no TLS.
    pub cipher: String,
    /// CERTLABL.
    pub certificate_label: String,
    /// SSLPEER.
    pub peer_pattern: String,
}

impl Default for Channel {
    fn default() -> Self {
        Self {
            name: String::new(),
            queue_manager: String::new(),
            addresses: Vec::new(),
            weight: 0,
            affinity: Affinity::Preferred,
            default_reconnect: DefaultReconnect::No,
            heartbeat_s: 300,
            message_bytes: 4 * 1024 * 1024,
            cipher: String::new(),
            certificate_label: String::new(),
            peer_pattern: String::new(),
        }
    }
}

impl Channel {
    /// The addresses as CONNAME spells them.
    pub fn connection_name(&self) -> String {
        self.addresses.iter().map(Address::to_string).collect::<Vec<_>>().join(",")
    }

    /// Whether it lacks TLS, which the other has.
    pub fn is_weaker_than(&self, other: &Self) -> bool {
        self.cipher.is_empty() && !other.cipher.is_empty()
    }

    pub fn check_name(name: &str) -> Result<(), String> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._/%".contains(c);
        if (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(is_allowed) {
            return Ok(());
        }
        Err(format!(
            "{name:?} is not a channel name: 1 to {MAX_NAME_BYTES} letters, digits or . _ / %"
        ))
    }
}

/// MQSERVER's form: `CHANNEL/TCP/host(port),host(port)`.
impl FromStr for Channel {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // Only the name can hold a slash.
        let parts: Vec<_> = text.rsplitn(3, '/').map(str::trim).collect();
        let [addresses, transport, name] = parts[..] else {
            return Err(format!("{text:?} is not of the form CHANNEL/TCP/host(port)"));
        };
        if !transport.eq_ignore_ascii_case("TCP") {
            return Err(format!("the transport is {transport:?}, and only TCP is supported"));
        }
        Self::check_name(name)?;
        Ok(Self {
            name: name.to_owned(),
            addresses: Address::list(addresses)?,
            // The longer interval wins, so this leaves it to the server.
            heartbeat_s: 1,
            message_bytes: MAX_MESSAGE_BYTES,
            ..Self::default()
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// A name, or an IPv4 or IPv6 address.
    pub host: String,
    pub port: u16,
}

impl Address {
    /// Reads a CONNAME: `host(port)` or `host`, with commas between.
    pub fn list(text: &str) -> Result<Vec<Self>, String> {
        let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
        let addresses = items.map(Self::parse).collect::<Result<Vec<_>, _>>()?;
        if addresses.is_empty() {
            Err("the connection name is blank".into())
        } else {
            Ok(addresses)
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        let Some((host, port)) = text.strip_suffix(')').and_then(|it| it.split_once('(')) else {
            return Self::new(text, None);
        };
        let port = port.trim().parse().map_err(|_| format!("{text:?} has no number for a port"))?;
        Self::new(host, Some(port))
    }

    pub(crate) fn new(host: &str, port: Option<u32>) -> Result<Self, String> {
        let host = host.trim();
        let host = host.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(host);
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || ".-_:%".contains(c);
        // An IPv6 address has two colons or more.
        if host.is_empty() || !host.chars().all(is_allowed) || host.matches(':').count() == 1 {
            return Err(format!("{host:?} is not a host; an address is written host(port)"));
        }
        let port = port.unwrap_or(DEFAULT_PORT.into());
        let valid = u16::try_from(port).ok().filter(|port| *port > 0);
        let port = valid.ok_or_else(|| format!("the port {port} is not from 1 to 65535"))?;
        Ok(Self { host: host.to_owned(), port })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}({})", self.host, self.port)
    }
}

/// An enumeration that files spell as one word, in either letter case.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$mark:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum $name { $($(#[$mark])* $variant,)* }

        impl $name {
            pub(crate) fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let mut all = [$(Self::$variant),*].into_iter();
                all.find(|value| value.word().eq_ignore_ascii_case(text))
                    .ok_or_else(|| format!("{text:?} is not one of {}", [$($word),*].join(", ")))
            }
        }
    };
}

words! {
    /// Whether a process keeps to one member of a group.
    Affinity {
        #[default]
        Preferred = "preferred",
        None = "none",
    }
}

words! {
    /// What a program that gives no reconnect option gets.
    DefaultReconnect {
        #[default]
        No = "no",
        Yes = "yes",
        QueueManager = "qmgr",
        Disabled = "disabled",
    }
}
