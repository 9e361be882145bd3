//! How a TCP connection begins, version 1, and what is known of whoever asks to connect.
//!
//! The caller sends a [`Greeting`] and gets a [`Welcome`](crate::link::Welcome), both in the clear.
//! The TLS handshake follows if the greeting asked for one, and ends with a second `Welcome`,
//! encrypted, which is the verdict on the caller's certificate. Then come the purpose's own frames.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use mqi::Text;
use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::link::{MAGIC, Purpose, VERSION};

/// From being accepted to being admitted.
pub const ADMISSION_TIME: Duration = Duration::from_secs(10);

/// How long an end of a link with this HBINT may be silent, as in IBM MQ.
pub fn silence_limit(heartbeat: Duration) -> Duration {
    heartbeat + heartbeat.min(Duration::from_secs(60))
}

#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Greeting {
    pub magic: [u8; 4],
    pub version: u16,
    /// [`Purpose::LINK`] or [`Purpose::CHANNEL`].
    pub purpose: Purpose,
    pub flags: u32,
    pub channel: Text<20>,
}

impl Greeting {
    pub const WANTS_TLS: u32 = 1;

    pub fn new(purpose: Purpose, channel: Text<20>, wants_tls: bool) -> Self {
        let flags = if wants_tls { Self::WANTS_TLS } else { 0 };
        Self { magic: MAGIC, version: VERSION, purpose, flags, channel }
    }
}

messages! {
    /// A caller that the listener has greeted, and what its channel asks of it.
    pub struct Arrival {
        pub channel: String,
        pub address: IpAddr,
        pub port: u16,
        pub tls: Option<TlsTerms>,
        /// HBINT. 0 turns heartbeats off.
        pub heartbeat_s: u32,
        /// MAXMSGL.
        pub message_bytes: u32,
    }

    /// One end's TLS settings, as MQSC spells them.
    #[derive(Default)]
    pub struct TlsTerms {
        /// SSLCIPH.
        pub cipher: String,
        /// SSLKEYR, as a full path.
        pub repository: String,
        /// CERTLABL.
        pub label: String,
        /// SSLPEER. Blank takes any.
        pub peer_pattern: String,
        /// SSLCAUTH(REQUIRED).
        pub needs_peer_certificate: bool,
    }

    /// A CLNTCONN channel, as MQSC spells it.
    pub struct ClientChannel {
        pub name: String,
        pub queue_manager: String,
        pub connection_name: String,
        pub weight: u32,
        pub affinity: String,
        pub default_reconnect: String,
        pub heartbeat_s: u32,
        pub message_bytes: u32,
        pub cipher: String,
        pub certificate_label: String,
        pub peer_pattern: String,
    }

    /// What a TLS handshake has established.
    pub struct Secured {
        pub cipher: String,
        /// Both are blank if the peer sent no certificate.
        pub subject: String,
        pub issuer: String,
    }

    pub struct Applicant {
        pub origin: Origin,
        /// The kernel's word for a local applicant, and a remote one's own.
        pub user: String,
        pub credentials: Credentials,
    }

    pub enum Origin {
        Local { is_owner: bool, groups: Vec<String> },
        Remote(Remote),
    }

    pub struct Remote {
        pub channel: String,
        pub address: IpAddr,
        pub tls: Option<Secured>,
        /// The partner of a message channel. A client has none.
        pub queue_manager: Option<String>,
    }

    /// What became of an MQCSP's user and password. The password itself goes no further.
    pub enum Credentials {
        None,
        Verified { user: String, groups: Vec<String> },
        Wrong { user: String },
    }

    /// What the controller needs to know of a user who is only named, as an MCAUSER is.
    #[derive(Default)]
    pub struct Directory {
        /// Monotonic. Every agent sends one, and the controller keeps the latest.
        pub read_us: u64,
        pub owner: String,
        /// Each user's groups.
        pub members: BTreeMap<String, Vec<String>>,
    }
}

impl Directory {
    /// As much of a user's name as an MQMD holds.
    pub const STAMP_BYTES: usize = 12;
}
