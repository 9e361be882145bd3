//! The children, as data.

use protocol::controller::{Demand, Worker};
use protocol::settings::{INSTANCES_MAX, Placement, Settings};
use serde::{Deserialize, Serialize};

pub const SUPERVISOR_EXECUTABLE: &str = "amqcchsv";

/// In the order of [`TABLE`]: they start in this order, and stop in its reverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    ConfigManager,
    Journal,
    Controller,
    CacheManager,
    SignalManager,
    ConsistencyManager,
    Agent,
    Worker(Worker),
}

/// The region that a kind's processes are set up with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    Nothing,
    FrozenSettings,
    JournalArena,
    /// One for each instance, in which its processes settle their roles and keep their state.
    Pair,
    /// Its primary's, for a backup.
    CacheArena,
}

const TABLE: &[(Kind, &str, Needs)] = &[
    (Kind::ConfigManager, "amqconfg", Needs::FrozenSettings),
    (Kind::Journal, "amqaudit", Needs::JournalArena),
    (Kind::Controller, "amqzxma0", Needs::Pair),
    (Kind::CacheManager, "amqcache", Needs::CacheArena),
    (Kind::SignalManager, "amqssmgr", Needs::Pair),
    (Kind::ConsistencyManager, "amqcnmgr", Needs::Nothing),
    (Kind::Agent, "amqzlga0", Needs::JournalArena),
    (Kind::Worker(Worker::Listener), "runmqlsr", Needs::Nothing),
    (Kind::Worker(Worker::Channels), "runmqchl", Needs::Nothing),
    (Kind::Worker(Worker::Repository), "amqrrmfa", Needs::Nothing),
    (Kind::Worker(Worker::Services), "amqzmgr0", Needs::Nothing),
    (Kind::Worker(Worker::Commands), "amqpcsea", Needs::Nothing),
    (Kind::WEB, "amqweb", Needs::Nothing),
];

/// One instance of a kind. Named instances count from 1, and a kind without any has instance 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Service {
    pub kind: Kind,
    pub instance: u16,
}

/// A pair's first post starts as its primary. After that either may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Half {
    Only,
    First,
    Second,
}

/// A job that one process holds at a time. Its successors use the same port and the same CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Post {
    pub service: Service,
    pub half: Half,
    pub port: u16,
}

/// What the settings say about a service.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terms<'a> {
    pub name: &'a str,
    pub is_pair: bool,
    pub placement: Placement,
    pub limit_bytes: u64,
}

impl Kind {
    pub const LISTENER: Self = Self::Worker(Worker::Listener);
    pub const WEB: Self = Self::Worker(Worker::Web);

    /// Its place in the table.
    pub fn row(self) -> usize {
        TABLE.iter().position(|row| row.0 == self).expect("every kind has a row")
    }

    pub fn executable(self) -> &'static str {
        TABLE[self.row()].1
    }

    pub fn needs(self) -> Needs {
        TABLE[self.row()].2
    }

    /// For a kind without named instances.
    pub const fn service(self) -> Service {
        Service { kind: self, instance: 0 }
    }
}

impl Service {
    pub const INDEXES: usize = TABLE.len() * (INSTANCES_MAX + 1);

    /// A number below [`Self::INDEXES`] that no other service has.
    pub fn index(self) -> usize {
        self.kind.row() * (INSTANCES_MAX + 1) + usize::from(self.instance)
    }

    /// Only the config manager runs while there are no settings.
    pub fn terms(self, settings: Option<&Settings>) -> Terms<'_> {
        let Some(settings) = settings else { return Terms::default() };
        let index = usize::from(self.instance.saturating_sub(1));
        let pair = |name, placement: Placement| Terms {
            name,
            is_pair: placement.is_pair(),
            placement,
            limit_bytes: 0,
        };
        match self.kind {
            Kind::Controller => pair("", settings.controller),
            Kind::CacheManager => {
                let cache = &settings.caches[index];
                let (is_pair, limit_bytes) = (cache.checkpoint_data, cache.limit_bytes);
                Terms { is_pair, limit_bytes, ..pair(&cache.name, cache.placement) }
            }
            Kind::SignalManager => {
                let manager = &settings.signal_managers[index];
                pair(&manager.name, manager.placement)
            }
            _ => Terms::default(),
        }
    }

    /// What starts it, unless it always runs.
    pub fn demand(self) -> Option<Demand> {
        match (self.kind, self.instance) {
            (Kind::CacheManager, number @ 2..) => Some(Demand::Cache(number)),
            (Kind::SignalManager, number @ 2..) => Some(Demand::SignalManager(number)),
            (Kind::WEB, _) => None,
            (Kind::Worker(worker), _) => Some(Demand::Worker(worker)),
            _ => None,
        }
    }
}

impl Post {
    pub fn cpu(self, placement: Placement) -> Option<u16> {
        if self.half == Half::Second { placement.backup_cpu } else { placement.primary_cpu }
    }
}

/// Every post but the agents', at the lowest ports. The config manager's does not move when the
/// settings come.
pub fn posts(settings: Option<&Settings>) -> Vec<Post> {
    let mut posts = Vec::new();
    for &(kind, ..) in TABLE {
        let (first, count) = match (kind, settings) {
            (Kind::ConfigManager, _) => (0, 1),
            (Kind::Agent, _) | (_, None) => (0, 0),
            (Kind::WEB, Some(settings)) => (0, usize::from(settings.web.is_wanted())),
            (Kind::CacheManager, Some(settings)) => (1, settings.caches.len()),
            (Kind::SignalManager, Some(settings)) => (1, settings.signal_managers.len()),
            _ => (0, 1),
        };
        for service in (first..).take(count).map(|instance| Service { kind, instance }) {
            if service.terms(settings).is_pair {
                posts.extend([(service, Half::First), (service, Half::Second)]);
            } else {
                posts.push((service, Half::Only));
            }
        }
    }
    (0..).zip(posts).map(|(port, (service, half))| Post { service, half, port }).collect()
}

#[cfg(test)]
pub mod tests {
    use protocol::settings::{CPUS_MAX, Cache, NAME_BYTES_MAX, PATH_BYTES_MAX, SignalManager, Web};

    use super::*;

    /// As many processes, with as much said about each, as there can be.
    pub fn largest_settings() -> Settings {
        let name = "N".repeat(NAME_BYTES_MAX);
        let placement = Placement { primary_cpu: Some(0), backup_cpu: Some(1), nice: Some(1) };
        let cache = Cache { name: name.clone(), placement, checkpoint_data: true, limit_bytes: 1 };
        let (address, file) = ("[::1]:65535".parse().ok(), Some("p".repeat(PATH_BYTES_MAX)));
        Settings {
            web: Web {
                address,
                metrics_address: address,
                certificate_file: file.clone(),
                key_file: file,
            },
            controller: placement,
            allowed_cpus: (0..CPUS_MAX).collect(),
            caches: vec![cache; INSTANCES_MAX],
            signal_managers: vec![SignalManager { name, placement }; INSTANCES_MAX],
            ..Settings::default()
        }
    }

    #[test]
    fn the_table_is_in_the_order_of_the_kinds() {
        assert!(TABLE.is_sorted_by(|one, next| one.0 < next.0));
        assert!(TABLE.len() - Kind::LISTENER.row() <= process::board::WORKERS_MAX);
    }

    #[test]
    fn every_process_but_an_agent_has_a_post() {
        let settings = Settings::default();
        let describe = |Post { service, half, port }| {
            (port, service.kind.executable(), service.terms(Some(&settings)).name, half)
        };
        let expected = [
            (0, "amqconfg", "", Half::Only),
            (1, "amqaudit", "", Half::Only),
            (2, "amqzxma0", "", Half::First),
            (3, "amqzxma0", "", Half::Second),
            (4, "amqcache", "DEFAULT", Half::Only),
            (5, "amqssmgr", "DEFAULT", Half::First),
            (6, "amqssmgr", "DEFAULT", Half::Second),
            (7, "amqcnmgr", "", Half::Only),
            (8, "runmqlsr", "", Half::Only),
        ];
        let all = Vec::from_iter(posts(Some(&settings)).into_iter().map(describe));
        let (fixed, other_workers) = all.split_at(expected.len());
        assert_eq!(fixed, expected);
        assert_eq!(other_workers.len(), Kind::WEB.row() - Kind::LISTENER.row() - 1);
        assert_eq!(posts(Some(&largest_settings())).last().unwrap().service.kind, Kind::WEB);
        assert_eq!(Vec::from_iter(posts(None).into_iter().map(describe)), expected[..1]);
    }

    #[test]
    fn the_largest_settings_fit_a_control_message() {
        let mut bytes = Vec::new();
        ipc::codec::encode(&crate::state::Change::Settings(largest_settings().into()), &mut bytes);
        assert!(bytes.len() <= process::control::CONTROL_BYTES_MAX);
    }
}
