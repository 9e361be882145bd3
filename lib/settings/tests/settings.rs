//! The file's bytes, and what they mean for a run.

use pairmq_settings::{Class, Defect, Edit, Error, Key, Stored, resolve};
use protocol::settings::{
    CPUS_MAX, ENCODED_BYTES_MAX, INSTANCES_MAX, PATTERNS_MAX, Placement, Route, Settings,
};

const GOLDEN: &[u8] = b"PAIRMQCF\x01\x00\
    Processes\tEC\tPrimaryCPU\t7\n\
    Processes\tEC\tAllowedCPUs\t0,2-4\n\
    CacheManager\tbig one\tBackupCPU\t-1\n\
    CacheManager\tbig one\tPriority\t150\n\
    CacheManager\tbig one\tCheckpointData\tT\n\
    CacheManager\tbig one\tMemoryLimit\t1536MB\n\
    QueuePattern\tp\tpattern\tAPP.*\n\
    QueuePattern\tp\tCacheManager\tbig one\n\
    \x13\xd1\x33\x51";

/// Each line is a class, an object, a property and a value, with `|` between them.
fn stored(lines: &str) -> Stored {
    let cpus: Vec<_> = (0..CPUS_MAX).collect();
    let mut stored = Stored::default();
    for line in lines.lines() {
        let fields: Vec<_> = line.trim().split('|').collect();
        let class = Class::named(fields[0]).unwrap();
        let (object, property) = (fields[1].to_owned(), class.property(fields[2]).unwrap());
        let value = property.parse(fields[3], &cpus).unwrap();
        stored.apply(&Edit::Set(Key { class, object, property }, value));
    }
    stored
}

fn meaning(lines: &str) -> Settings {
    resolve(&stored(lines).to_bytes()).unwrap()
}

#[test]
fn version_1_keeps_its_bytes_and_its_meaning() {
    assert_eq!(Stored::from_bytes(GOLDEN).unwrap().to_bytes(), GOLDEN);
    let settings = resolve(GOLDEN).unwrap();
    assert_eq!(settings.controller, Placement { primary_cpu: Some(7), ..Placement::default() });
    assert_eq!(settings.allowed_cpus, [0, 2, 3, 4, 7]);
    let cache = &settings.caches[1];
    assert_eq!(
        (&*cache.name, cache.checkpoint_data, cache.limit_bytes),
        ("big one", true, 3 << 29)
    );
    assert_eq!(cache.placement, Placement { nice: Some(4), ..Placement::default() });
    assert_eq!(settings.routing.route("APP.IN".parse().unwrap()).cache, 2);
}

#[test]
fn every_flipped_bit_and_every_cut_is_damage() {
    let is_damaged = |bytes: &[u8]| matches!(resolve(bytes), Err(Error::Bytes(Defect::Damaged(_))));
    for bit in 0..GOLDEN.len() * 8 {
        let mut bytes = GOLDEN.to_vec();
        bytes[bit / 8] ^= 1 << (bit % 8);
        assert!(is_damaged(&bytes) && is_damaged(&GOLDEN[..bit / 8]), "bit {bit}");
    }
}

#[test]
fn nothing_set_means_the_defaults() {
    assert_eq!(meaning(""), Settings::default());
}

#[test]
fn each_property_comes_from_the_most_specific_pattern_that_sets_it() {
    let settings = meaning(
        "CacheManager|A|Priority|1
         CacheManager|Z|Priority|1
         SetSignalManager|S|Priority|1
         QueuePattern|1|pattern|*
         QueuePattern|1|SetSignalManager|S
         QueuePattern|2|pattern|APP*
         QueuePattern|2|CacheManager|A
         QueuePattern|2|IgnoreNPMsgLossErrorOnMQGET|T
         QueuePattern|3|pattern|APP.IN*
         QueuePattern|3|CacheManager|Z
         QueuePattern|4|pattern|APP.IN
         QueuePattern|4|CacheManager|default
         QueuePattern|4|IgnoreNPMsgLossErrorOnMQGET|F",
    );
    for (queue, cache, ignore_loss) in
        [("app", 1, false), ("APP", 2, true), ("APP.IN2", 3, true), ("APP.IN", 1, false)]
    {
        let expected = Route { cache, signal_manager: 2, ignore_loss };
        assert_eq!(settings.routing.route(queue.parse().unwrap()), expected, "{queue}");
    }
}

#[test]
fn the_default_instance_is_first_and_the_legacy_cpu_gives_way() {
    let settings = meaning(
        "CacheManager|A|CPU|3
         CacheManager|A|BackupCPU|3
         CacheManager|A|Priority|1
         CacheManager|DEFAULT|CPU|3
         CacheManager|DEFAULT|PrimaryCPU|5
         CacheManager|DEFAULT|Priority|199",
    );
    let summary = settings.caches.iter().map(|cache| {
        (&*cache.name, cache.placement.primary_cpu, cache.placement.nice, cache.placement.is_pair())
    });
    let expected = [("DEFAULT", Some(5), Some(0), true), ("A", Some(3), Some(19), false)];
    assert_eq!(summary.collect::<Vec<_>>(), expected);
}

#[test]
fn the_web_server_takes_addresses_and_finds_the_key_beside_the_certificate() {
    let web = meaning(
        "WebServer|amqweb|Address|[::1]:9443
         WebServer|amqweb|MetricsAddress|LocalHost:9157
         WebServer|amqweb|CertificateFile|ssl/my web.pem",
    )
    .web;
    assert_eq!(web.address, "[::1]:9443".parse().ok());
    assert_eq!(web.metrics_address, "127.0.0.1:9157".parse().ok());
    assert_eq!(web.key_file.as_deref(), Some("ssl/my web.pem"));

    let refuses = |name, text| Class::WebServer.property(name).unwrap().parse(text, &[]).is_err();
    for text in ["9443", ":9443", "127.0.0.1", "127.0.0.1:0", "::1:9443", "mq.example:9443"] {
        assert!(refuses("Address", text), "{text}");
    }
    for text in ["", "a\tb", "a\nb", "a'b", &"a".repeat(1025)] {
        assert!(refuses("KeyFile", text), "{text:?}");
    }
    assert!(stored("WebServer|amqweb|KeyFile|key.pem").problems()[0].cause.contains("KeyFile"));
}

#[test]
fn the_largest_settings_fit_in_one_message() {
    let mut lines = format!("Processes|EC|AllowedCPUs|0-{}\n", CPUS_MAX - 1);
    for number in 1..INSTANCES_MAX {
        for class in ["CacheManager", "SetSignalManager"] {
            for setting in ["PrimaryCPU|0", "BackupCPU|1", "Priority|1"] {
                lines += &format!("{class}|{number:048}|{setting}\n");
            }
        }
    }
    for number in 0..PATTERNS_MAX {
        for setting in [
            format!("pattern|{number:048}*"),
            format!("CacheManager|{:048}", 1),
            format!("SetSignalManager|{:048}", 1),
            "IgnoreNPMsgLossErrorOnMQGET|T".to_owned(),
        ] {
            lines += &format!("QueuePattern|{number:048}|{setting}\n");
        }
    }
    lines += &format!("WebServer|amqweb|CertificateFile|{}\n", "p".repeat(1024));
    let mut encoded = Vec::new();
    ipc::codec::encode(&meaning(&lines), &mut encoded);
    assert!(encoded.len() < ENCODED_BYTES_MAX, "{} bytes", encoded.len());
    for extra in ["QueuePattern|extra|pattern|X", "CacheManager|extra|Priority|1"] {
        let error = resolve(&stored(&format!("{lines}{extra}")).to_bytes()).unwrap_err();
        assert!(error.to_string().contains("the limit is"), "{error}");
    }
}
