use std::path::Path;
use std::time::Duration;

use super::channel;
use crate::{Address, Affinity, Channel, DefaultReconnect, Settings, file, table};

const WRITTEN: &str = r#"{
  "channel": [
    {
      "clientConnection": {
        "connection": [
          {
            "host": "localhost",
            "port": 1415
          }
        ],
        "queueManager": "G"
      },
      "connectionManagement": {
        "affinity": "none",
        "clientWeight": 7,
        "defaultReconnect": "qmgr",
        "heartbeatInterval": 30
      },
      "general": {
        "maximumMessageLength": 1000
      },
      "name": "A",
      "transmissionSecurity": {
        "certificateLabel": "app",
        "certificatePeerName": "CN=\"QM1\"",
        "cipherSpecification": "ANY_TLS13"
      },
      "type": "clientConnection"
    }
  ]
}
"#;

fn channels(text: &str) -> Vec<Channel> {
    table::read(text).unwrap().entries.into_iter().map(|entry| entry.channel).collect()
}

#[test]
fn a_table_is_written_as_ibms_json_and_read_back() {
    let full = Channel {
        affinity: Affinity::None,
        default_reconnect: DefaultReconnect::QueueManager,
        heartbeat_s: 30,
        message_bytes: 1000,
        cipher: "ANY_TLS13".into(),
        certificate_label: "app".into(),
        peer_pattern: "CN=\"QM1\"".into(),
        ..channel("A", "G", 1415, 7)
    };
    assert_eq!(table::write([&full]), WRITTEN);
    assert_eq!(channels(WRITTEN), [full]);
    for variant in [
        WRITTEN.replace('\n', "\r\n"),
        WRITTEN.replace("transmissionSecurity", "TransmissionSecurity").replace("qmgr", "QMGR"),
        WRITTEN.replace("1415", "\"1415\"").replace("heartbeatInterval", "heartInterval"),
    ] {
        assert_eq!(table::read(&variant), table::read(WRITTEN));
    }
}

#[test]
fn what_is_unset_or_unknown_in_a_table_is_passed_over() {
    let text = r#"{"channel": [
        {"name": "A", "type": "clientConnection", "colour": "red", "timestamps": {"altered": "x"},
         "clientConnection": {"connection": [{"host": "localhost"}], "queueManager": ""},
         "connectionManagement": {"affinity": "", "clientWeight": null},
         "exits": {"security": {"name": ""}, "send": [{"name": ""}]}},
        {"name": "NOWHERE", "type": "clientConnection"}]}"#;
    let table = table::read(text).unwrap();
    assert_eq!(
        table.entries,
        [table::Entry { channel: channel("A", "", 1414, 0), has_exit: false }]
    );
    assert!(table.warnings[0].starts_with("channel 1: the key \"colour\""));
    assert!(table.warnings[1].starts_with("channel 2: it has no clientConnection.connection"));
    assert_eq!(table.warnings.len(), 2);
}

#[test]
fn a_wrong_table_is_refused_with_its_cause() {
    for (text, cause) in [
        ("AMQR\0\0\0".to_owned(), "binary channel table"),
        (WRITTEN.replace("1415", "1415,"), "line 9"),
        (WRITTEN.replace("1415", "65536"), "channel 1: the port 65536"),
        (WRITTEN.replace(": 7", ": 100"), "clientWeight is 100"),
        (WRITTEN.replace(": 7", ": -1"), "clientWeight is \"-1\""),
        (WRITTEN.replace("none", "some"), "not one of preferred, none"),
        (WRITTEN.replace("\"A\"", "\"A B\""), "not a channel name"),
        (WRITTEN.replace("\"ANY_TLS13\"", "true"), "cipherSpecification must be"),
        (r#"{"channel": [{"clientConnection": {"connection": {"host": "h"}}}]}"#.into(), "array"),
        ("[]".into(), "object"),
        ("{}".into(), "no \"channel\""),
        ("[".repeat(100_000), "not JSON"),
    ] {
        let error = table::read(&text).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_connection_name_lists_hosts_and_ports() {
    let server: Channel = "A/B/tcp/ one (1415), two,::1(9),[::1]".parse().unwrap();
    assert_eq!(server.name, "A/B");
    assert_eq!(server.connection_name(), "one(1415),two(1414),::1(9),::1(1414)");
    for wrong in ["", "host:1414", "host(0)", "host(x)", "host(1", "(1414)", "a b"] {
        assert!(Address::list(wrong).is_err(), "{wrong}");
    }
    for wrong in ["A", "A/TCP", "A/LU62/host", "/TCP/host"] {
        assert!(wrong.parse::<Channel>().is_err(), "{wrong}");
    }
}

#[test]
fn a_location_is_a_path_or_a_file_url() {
    for location in ["/a b/c", "file:/a b/c", "file:///a%20b/c", "FILE://localhost/a b/c"] {
        assert_eq!(file::path_of(location).unwrap(), Path::new("/a b/c"));
    }
    let error = file::path_of("ftp://user:secret@localhost/table").unwrap_err();
    assert!(error.starts_with("ftp: URLs") && !error.contains("secret"), "{error}");
}

#[test]
fn mqclient_ini_is_read_however_it_is_laid_out() {
    let text = "#* comment *#\nApplication:\n  Name=a\nApplication:\n  Name=b\n\nCHANNELS:\n  \
        DefRecon=YES ; why\n  ReconDelay=(10,2) (20,0)\n  ConnectionAge=0.5\n  \
        MQReconnectTimeout=60\nSSL:\n  SSLKeyRepository=/a#b/key\nTCP:\n  Connect_Timeout=3";
    let ms = Duration::from_millis;
    let wanted = Settings {
        default_reconnect: Some(DefaultReconnect::Yes),
        reconnect_delays: vec![(ms(10), ms(2)), (ms(20), ms(0))],
        connection_age: Some(ms(500)),
        reconnect_timeout: ms(60_000),
        key_repository: "/a#b/key".into(),
        connect_timeout: ms(3000),
        ..Settings::default()
    };
    for variant in [
        text.to_owned(),
        text.to_lowercase(),
        text.replace('\n', "\r\n"),
        text.replace("  ", "").replace('=', "\t= "),
    ] {
        assert_eq!(Settings::parse(&variant).unwrap(), wanted);
    }
}

#[test]
fn a_wrong_mqclient_ini_is_refused_with_its_line() {
    for (text, cause) in [
        ("[CHANNELS]", "line 1: a stanza must come first"),
        ("CHANNELS:\r\nDefRecon=maybe", "line 2: DefRecon: \"maybe\""),
        ("CHANNELS:\nReconDelay=(1,2", "line 2: ReconDelay"),
        ("CHANNELS:\nConnectionAge=1e30", "line 2: ConnectionAge"),
        ("TCP:\n\nDefRecon=YES", "line 3: DefRecon belongs in the stanza CHANNELS"),
        ("PreConnect:\nModule=m", "line 2: exits"),
    ] {
        let error = Settings::parse(text).unwrap_err();
        assert!(error.starts_with(cause), "{error}");
    }
}
