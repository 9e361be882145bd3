//! The classes and their properties. This one table drives validation, `list` and `help`.
//!
//! The file holds these names, so none may change without a new format version.

use std::fmt;

use protocol::settings::{DEFAULT_INSTANCE, INSTANCES_MAX, NAME_BYTES_MAX, PATTERNS_MAX};

use crate::Kind;

pub(crate) const CONTROLLER: &str = "EC";
pub(crate) const WEB_SERVER: &str = "amqweb";
pub(crate) const PRIORITY_MAX: u32 = 199;

/// In the order of `list`, which defines instances before the patterns that name them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Processes,
    CacheManager,
    SetSignalManager,
    QueuePattern,
    QueueManager,
    WebServer,
}

/// Which objects a class may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objects {
    Only(&'static str),
    /// Named by the user, beside the default instance, which counts towards the limit.
    Instances(usize),
    Named(usize),
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Property {
    pub name: &'static str,
    pub kind: Kind,
    /// What it does. `None` if it is only stored, so that NonStop's scripts run.
    pub effect: Option<&'static str>,
}

const fn acted_on(name: &'static str, kind: Kind, effect: &'static str) -> Property {
    Property { name, kind, effect: Some(effect) }
}

const fn ignored(name: &'static str, kind: Kind) -> Property {
    Property { name, kind, effect: None }
}

pub(crate) const PRIMARY_CPU: &Property =
    &acted_on("PrimaryCPU", Kind::Cpu, "The primary's CPU; by default any");
pub(crate) const BACKUP_CPU: &Property =
    &acted_on("BackupCPU", Kind::Cpu, "The backup's CPU; the primary's own means no backup");
pub(crate) const LEGACY_CPU: &Property =
    &acted_on("CPU", Kind::Cpu, "An older name for PrimaryCPU, which wins if both are set");
pub(crate) const ALLOWED_CPUS: &Property =
    &acted_on("AllowedCPUs", Kind::Cpus, "The CPUs to keep to, beside those two; by default all");
pub(crate) const PRIORITY: &Property = &acted_on(
    "Priority",
    Kind::Number(1, PRIORITY_MAX),
    "Higher is more urgent: 199 is nice 0, and 1 is nice 19",
);
pub(crate) const CHECKPOINT_DATA: &Property =
    &acted_on("CheckpointData", Kind::Flag, "Whether a backup holds the messages; by default F");
pub(crate) const MEMORY_LIMIT: &Property =
    &acted_on("MemoryLimit", Kind::Bytes, "The most memory for messages; by default 12GB");
pub(crate) const PATTERN: &Property =
    &acted_on("pattern", Kind::Pattern, "The queues that this object applies to; required");
pub(crate) const IGNORE_LOSS: &Property = &acted_on(
    "IgnoreNPMsgLossErrorOnMQGET",
    Kind::Flag,
    "Whether a get skips lost messages instead of failing with 2208; by default F",
);
pub(crate) const CACHE_MANAGER: &Property = &acted_on(
    "CacheManager",
    Kind::Instance(Class::CacheManager),
    "The instance that holds the queues' non-persistent messages; by default DEFAULT",
);
pub(crate) const SIGNAL_MANAGER: &Property = &acted_on(
    "SetSignalManager",
    Kind::Instance(Class::SetSignalManager),
    "The instance that delivers the queues' signals; by default DEFAULT",
);
pub(crate) const ADDRESS: &Property =
    &acted_on("Address", Kind::Address, "Where the REST API and the console are; by default off");
pub(crate) const METRICS_ADDRESS: &Property =
    &acted_on("MetricsAddress", Kind::Address, "Where /metrics is; by default off");
pub(crate) const CERTIFICATE_FILE: &Property = &acted_on(
    "CertificateFile",
    Kind::Path,
    "The certificate chain for HTTPS, in PEM; by default a self-signed one",
);
pub(crate) const KEY_FILE: &Property =
    &acted_on("KeyFile", Kind::Path, "Its private key, in PEM; by default in the same file");
const PROCESS_NAME: &Property = &ignored("ProcessName", Kind::ProcessName);

struct Row {
    name: &'static str,
    objects: Objects,
    properties: &'static [&'static Property],
}

/// In the order of [`Class`].
const ROWS: [Row; 6] = [
    Row {
        name: "Processes",
        objects: Objects::Only(CONTROLLER),
        properties: &[PRIMARY_CPU, BACKUP_CPU, ALLOWED_CPUS, PROCESS_NAME],
    },
    Row {
        name: "CacheManager",
        objects: Objects::Instances(INSTANCES_MAX),
        properties: &[
            PRIMARY_CPU,
            BACKUP_CPU,
            LEGACY_CPU,
            PRIORITY,
            CHECKPOINT_DATA,
            MEMORY_LIMIT,
            PROCESS_NAME,
        ],
    },
    Row {
        name: "SetSignalManager",
        objects: Objects::Instances(INSTANCES_MAX),
        properties: &[
            PRIMARY_CPU,
            BACKUP_CPU,
            PRIORITY,
            PROCESS_NAME,
            &ignored("InactivityTimeout", Kind::Number(0, 3_000_000)),
            &ignored("CloseOnTimeout", Kind::Flag),
        ],
    },
    Row {
        name: "QueuePattern",
        objects: Objects::Named(PATTERNS_MAX),
        properties: &[PATTERN, IGNORE_LOSS, CACHE_MANAGER, SIGNAL_MANAGER],
    },
    Row {
        name: "QueueManager",
        objects: Objects::Only("CurrentQMGR"),
        properties: &[
            &ignored("EmitEMSforExpiry", Kind::Flag),
            &ignored("EMSCounterForExpiredMsgs", Kind::Number(0, 999_999_999)),
            &ignored("AuditRefreshInterval", Kind::Number(0, 999_999_999)),
            &ignored("RecoverSSLFiles", Kind::Flag),
            &ignored("ConfiguredEnvOnly", Kind::Flag),
        ],
    },
    Row {
        name: "WebServer",
        objects: Objects::Only(WEB_SERVER),
        properties: &[ADDRESS, METRICS_ADDRESS, CERTIFICATE_FILE, KEY_FILE],
    },
];

impl Class {
    pub const ALL: [Self; 6] = [
        Self::Processes,
        Self::CacheManager,
        Self::SetSignalManager,
        Self::QueuePattern,
        Self::QueueManager,
        Self::WebServer,
    ];

    /// An error here, as from the other look-ups, gives the cause and the valid choices.
    pub fn named(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|class| class.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            let choices = Self::ALL.map(Self::name).join(", ");
            format!("there is no class '{name}'; choose from {choices}")
        })
    }

    pub fn name(self) -> &'static str {
        ROWS[self as usize].name
    }

    pub fn objects(self) -> Objects {
        ROWS[self as usize].objects
    }

    pub fn properties(self) -> &'static [&'static Property] {
        ROWS[self as usize].properties
    }

    pub fn property(self, name: &str) -> Result<&'static Property, String> {
        let properties = self.properties().iter().copied();
        let found = properties.clone().find(|property| property.name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            let choices = properties.map(|property| property.name).collect::<Vec<_>>().join(", ");
            format!("class {self} has no property '{name}'; choose from {choices}")
        })
    }

    /// An object's name as it is stored. Letter case matters only in names that the user chose.
    pub fn object_name(self, name: &str) -> Result<String, String> {
        let is_allowed = |byte: u8| matches!(byte, b' '..=b'~') && !b"\"'".contains(&byte);
        let is_valid = (1..=NAME_BYTES_MAX).contains(&name.len())
            && name.bytes().all(is_allowed)
            && name.trim() == name;
        match self.objects() {
            Objects::Only(only) if only.eq_ignore_ascii_case(name) => Ok(only.to_owned()),
            Objects::Only(only) => {
                Err(format!("class {self} has no object '{name}'; its only object is {only}"))
            }
            Objects::Instances(_) if DEFAULT_INSTANCE.eq_ignore_ascii_case(name) => {
                Ok(DEFAULT_INSTANCE.to_owned())
            }
            _ if is_valid => Ok(name.to_owned()),
            _ => Err(format!(
                "'{name}' cannot name an object; use 1 to {NAME_BYTES_MAX} printable ASCII \
                 characters, with no quotation mark and no blank at either end"
            )),
        }
    }
}

impl fmt::Display for Class {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
