//! The `runnscnf` settings as processes exchange them: checked, with every name looked up.
//!
//! Cache and signal managers are numbered from 1, in the order of their lists. Number 1 is always
//! the instance named [`DEFAULT_INSTANCE`], which exists without being defined.

use std::cmp::Reverse;
use std::net::SocketAddr;

use mqi::QueueName;
use serde::{Deserialize, Serialize};

pub const DEFAULT_INSTANCE: &str = "DEFAULT";
pub const CACHE_BYTES_DEFAULT: u64 = 12 << 30;

/// The limits below keep encoded [`Settings`] under this size, so that they fit in one message.
pub const ENCODED_BYTES_MAX: usize = 48 << 10;
pub const PATTERNS_MAX: usize = 500;
/// Of each kind, the default instance included.
pub const INSTANCES_MAX: usize = 32;
pub const NAME_BYTES_MAX: usize = 48;
pub const PATH_BYTES_MAX: usize = 1024;
/// CPUs are numbered below this, as in the C library's affinity sets.
pub const CPUS_MAX: u16 = 1024;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    pub controller: Placement,
    /// Empty for any CPU. Otherwise it is sorted, and includes the controller's two.
    pub allowed_cpus: Vec<u16>,
    pub caches: Vec<Cache>,
    pub signal_managers: Vec<SignalManager>,
    pub routing: Routing,
    pub web: Web,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            controller: Placement::default(),
            allowed_cpus: Vec::new(),
            caches: vec![Cache::default()],
            signal_managers: vec![SignalManager::default()],
            routing: Routing::default(),
            web: Web::default(),
        }
    }
}

/// What `amqweb` serves, and where. With neither address it does not run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Web {
    pub address: Option<SocketAddr>,
    pub metrics_address: Option<SocketAddr>,
    /// Both files are named, or neither. A relative path starts in the queue manager's folder.
    pub certificate_file: Option<String>,
    pub key_file: Option<String>,
}

impl Web {
    pub fn is_wanted(&self) -> bool {
        self.address.is_some() || self.metrics_address.is_some()
    }
}

/// Where a process and its backup run, and how urgently.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placement {
    pub primary_cpu: Option<u16>,
    pub backup_cpu: Option<u16>,
    pub nice: Option<i8>,
}

impl Placement {
    /// As on NonStop, one CPU named for both halves asks for no backup.
    pub fn is_pair(&self) -> bool {
        self.primary_cpu.is_none() || self.primary_cpu != self.backup_cpu
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cache {
    pub name: String,
    pub placement: Placement,
    /// Whether a backup holds the messages too. Never set unless the placement is a pair's.
    pub checkpoint_data: bool,
    pub limit_bytes: u64,
}

impl Default for Cache {
    fn default() -> Self {
        Self {
            name: DEFAULT_INSTANCE.to_owned(),
            placement: Placement::default(),
            checkpoint_data: false,
            limit_bytes: CACHE_BYTES_DEFAULT,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SignalManager {
    pub name: String,
    pub placement: Placement,
}

impl Default for SignalManager {
    fn default() -> Self {
        Self { name: DEFAULT_INSTANCE.to_owned(), placement: Placement::default() }
    }
}

/// What the patterns say about one queue. The first two fields are instance numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Route {
    pub cache: u16,
    pub signal_manager: u16,
    /// Whether a get skips lost non-persistent messages instead of failing with 2208.
    pub ignore_loss: bool,
}

impl Default for Route {
    fn default() -> Self {
        Self { cache: 1, signal_manager: 1, ignore_loss: false }
    }
}

/// One pattern, and the parts of a [`Route`] that it sets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    /// A queue's name, or the start of one followed by `*`.
    pub pattern: String,
    pub cache: Option<u16>,
    pub signal_manager: Option<u16>,
    pub ignore_loss: Option<bool>,
}

impl Rule {
    fn matches(&self, queue: &str) -> bool {
        match self.pattern.strip_suffix('*') {
            Some(prefix) => queue.starts_with(prefix),
            None => queue == self.pattern,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Routing {
    /// The most specific first: whole names, then longer prefixes.
    rules: Vec<Rule>,
}

impl Routing {
    pub fn new(mut rules: Vec<Rule>) -> Self {
        rules.sort_by_key(|rule| (rule.pattern.ends_with('*'), Reverse(rule.pattern.len())));
        Self { rules }
    }

    /// Each part comes from the most specific pattern that sets it. This walks every pattern, so
    /// keep the answer with the queue.
    pub fn route(&self, queue: QueueName) -> Route {
        let (queue, default) = (queue.as_str(), Route::default());
        let matching = || self.rules.iter().filter(|rule| rule.matches(queue));
        Route {
            cache: matching().find_map(|rule| rule.cache).unwrap_or(default.cache),
            signal_manager: (matching().find_map(|rule| rule.signal_manager))
                .unwrap_or(default.signal_manager),
            ignore_loss: (matching().find_map(|rule| rule.ignore_loss))
                .unwrap_or(default.ignore_loss),
        }
    }
}
