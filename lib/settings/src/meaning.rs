//! From what the user set to what the processes use.

use protocol::settings::{
    CACHE_BYTES_DEFAULT, Cache, Placement, Routing, Rule, Settings, SignalManager, Web,
};

use crate::table::{
    ADDRESS, ALLOWED_CPUS, BACKUP_CPU, CACHE_MANAGER, CERTIFICATE_FILE, CHECKPOINT_DATA,
    CONTROLLER, IGNORE_LOSS, KEY_FILE, LEGACY_CPU, MEMORY_LIMIT, METRICS_ADDRESS, PATTERN,
    PRIMARY_CPU, PRIORITY, PRIORITY_MAX, SIGNAL_MANAGER, WEB_SERVER,
};
use crate::{Class, Property, Stored, Value};

const PRIORITIES_PER_NICE_STEP: u32 = 10;

impl Stored {
    /// For settings that are sound.
    pub(crate) fn meaning(&self) -> Settings {
        let controller = self.placement(Class::Processes, CONTROLLER);
        let signal_manager = |name: &str| SignalManager {
            name: name.to_owned(),
            placement: self.placement(Class::SetSignalManager, name),
        };
        let rules = self.objects(Class::QueuePattern).filter_map(|name| self.rule(name));
        Settings {
            controller,
            allowed_cpus: self.allowed_cpus(controller),
            caches: self.instances(Class::CacheManager).map(|name| self.cache(name)).collect(),
            signal_managers: self.instances(Class::SetSignalManager).map(signal_manager).collect(),
            routing: Routing::new(rules.collect()),
            web: self.web(),
        }
    }

    fn web(&self) -> Web {
        let get = |property| self.get(Class::WebServer, WEB_SERVER, property);
        let address = |property| match get(property) {
            Some(&Value::Address(address)) => Some(address),
            _ => None,
        };
        Web {
            address: address(ADDRESS),
            metrics_address: address(METRICS_ADDRESS),
            certificate_file: get(CERTIFICATE_FILE).map(Value::to_string),
            key_file: get(KEY_FILE).or(get(CERTIFICATE_FILE)).map(Value::to_string),
        }
    }

    pub(crate) fn cache(&self, name: &str) -> Cache {
        let get = |property| self.get(Class::CacheManager, name, property);
        Cache {
            name: name.to_owned(),
            placement: self.placement(Class::CacheManager, name),
            checkpoint_data: get(CHECKPOINT_DATA) == Some(&Value::Flag(true)),
            limit_bytes: match get(MEMORY_LIMIT) {
                Some(&Value::Bytes(bytes)) => bytes,
                _ => CACHE_BYTES_DEFAULT,
            },
        }
    }

    fn placement(&self, class: Class, object: &str) -> Placement {
        let cpu = |property| self.cpus(class, object, property).first().copied();
        Placement {
            primary_cpu: cpu(PRIMARY_CPU).or(cpu(LEGACY_CPU)),
            backup_cpu: cpu(BACKUP_CPU),
            nice: match self.get(class, object, PRIORITY) {
                Some(&Value::Number(priority)) => Some(nice(priority)),
                _ => None,
            },
        }
    }

    fn allowed_cpus(&self, controller: Placement) -> Vec<u16> {
        let mut cpus = self.cpus(Class::Processes, CONTROLLER, ALLOWED_CPUS).to_vec();
        if !cpus.is_empty() {
            cpus.extend(controller.primary_cpu.into_iter().chain(controller.backup_cpu));
            cpus.sort_unstable();
            cpus.dedup();
        }
        cpus
    }

    fn cpus(&self, class: Class, object: &str, property: &Property) -> &[u16] {
        match self.get(class, object, property) {
            Some(Value::Cpus(cpus)) => cpus,
            _ => &[],
        }
    }

    fn rule(&self, name: &str) -> Option<Rule> {
        let get = |property| self.get(Class::QueuePattern, name, property);
        let number = |class, property| {
            let wanted = get(property)?.to_string();
            let mut numbered = self.instances(class).zip(1..);
            numbered.find(|&(instance, _)| instance == wanted).map(|(_, number)| number)
        };
        Some(Rule {
            pattern: get(PATTERN)?.to_string(),
            cache: number(Class::CacheManager, CACHE_MANAGER),
            signal_manager: number(Class::SetSignalManager, SIGNAL_MANAGER),
            ignore_loss: get(IGNORE_LOSS).map(|value| *value == Value::Flag(true)),
        })
    }
}

/// Never below 0, where an ordinary user cannot go.
fn nice(priority: u32) -> i8 {
    let steps = (PRIORITY_MAX - priority) / PRIORITIES_PER_NICE_STEP;
    i8::try_from(steps).expect("it is at most 19")
}
