//! Clients of channels that have an SSLCIPH.

use std::fs;
use std::path::PathBuf;

use ccdt::{Channel, Environment};

use crate::authority::Authority;
use crate::fixture::{
    Application, Connect, GetOptions, Mishap, PutOptions, Reason, Role, Scratch, Server, Way,
};
use client::Reconnect;

/// The queue manager is CN=QM1. The client's repository has the label `app`, and no default.
struct Secure {
    server: Server,
    authority: Authority,
    client_keys: PathBuf,
}

impl Secure {
    fn new(attributes: &str) -> Self {
        let (server, authority) = (Server::new(), Authority::new());
        let client_keys = server.home().join("client-keys");
        authority.issue(&server.folder().path().join("ssl/key"), "tls", "QM1");
        authority.issue(&client_keys, "app", "app");
        let secure = Self { server, authority, client_keys };
        secure.alter(attributes);
        secure
    }

    fn alter(&self, attributes: &str) {
        let channel = Scratch::CHANNEL;
        self.server
            .mqsc(&format!("ALTER CHANNEL({channel}) CHLTYPE(SVRCONN) {attributes}"))
            .unwrap();
    }

    fn client(&self, cipher: &str, peer: &str) -> Connect {
        let plain = Scratch::server(self.server.port).parse().unwrap();
        let channel = Channel { cipher: cipher.into(), peer_pattern: peer.into(), ..plain };
        let keys = Environment::default().with("MQSSLKEYR", self.client_keys.to_str().unwrap());
        Connect::new("QM1").environment(keys).channel(channel)
    }
}

#[track_caller]
fn assert_refused(client: &Connect, reason: i32, cause: &str) {
    let error = client.connect().unwrap_err();
    assert!(error.reason().0 == reason && error.to_string().contains(cause), "{error}");
}

#[test]
fn a_unit_of_work_over_mutual_tls_outlives_its_agent() {
    let secure = Secure::new("SSLCIPH(ANY_TLS12_OR_HIGHER) SSLPEER('CN=app')");
    let long = "0123456789".repeat(300_000);
    for cipher in ["ANY_TLS13", "ECDHE_ECDSA_AES_128_GCM_SHA256"] {
        let client = secure.client(cipher, "CN=QM*").certificate_label("app");
        let mut application = Application::new(&client);
        application.put(PutOptions::SYNCPOINT, &long).unwrap();
        let status = secure.server.mqsc("DISPLAY CHSTATUS(*) ALL").unwrap();
        assert!(status.contains("CN=app"), "{status}");
        secure.server.wait_protected().unwrap();
        secure.server.kill("amqzlga0", Role::Single).unwrap();
        application.put(PutOptions::SYNCPOINT, "short").unwrap();
        application.commit().unwrap();
        assert!(application.get(GetOptions::NONE).unwrap() == long);
        assert_eq!(application.get(GetOptions::NONE).unwrap(), "short");
        application.connection.disconnect().unwrap();
    }
}

#[test]
fn each_refusal_has_ibms_reason_and_a_line_in_the_log() {
    let secure = Secure::new("SSLCIPH(' ')");
    let (server, anonymous) = (&secure.server, secure.client("ANY", ""));
    let app = anonymous.clone().certificate_label("app");
    for (attributes, client, reason, cause, logged) in [
        ("SSLCIPH(' ')", &app, 2393, "only one end", "the channel has no SSLCIPH"),
        ("SSLCIPH(ANY)", &server.dial(), 2393, "only one end", "the caller has no CipherSpec"),
        ("SSLCAUTH(REQUIRED)", &anonymous, 2393, "wants a certificate", "sent no certificate"),
        ("SSLPEER('CN=other')", &app, 2393, "SSLPEER", "does not match SSLPEER"),
        ("SSLCIPH(ANY_TLS12)", &secure.client("ANY_TLS13", ""), 2393, "in common", "in common"),
        ("CERTLABL('absent')", &app, 2381, "its own key repository", "absent.crt"),
        ("SSLCIPH(TLS_RSA_WITH_AES_128_CBC_SHA256)", &app, 2400, "its end", "is not supported"),
    ] {
        secure.alter(attributes);
        assert_refused(client, reason, cause);
        server.await_log(logged);
    }
    secure.alter("SSLCIPH(ANY) CERTLABL(' ') SSLPEER(' ') SSLCAUTH(OPTIONAL)");
    assert_refused(&secure.client("ANY", "CN=QM2"), 2398, "CN=QM1");
    anonymous.connect().unwrap();

    fs::write(server.folder().path().join("old.kdb"), "").unwrap();
    server.mqsc("ALTER QMGR SSLKEYR('old')").unwrap();
    assert_refused(&anonymous, 2381, "its own key repository");
    server.await_log("runmqakm");
}

#[test]
fn a_renewed_certificate_serves_the_next_connection() {
    let secure = Secure::new("SSLCIPH(ANY) SSLCAUTH(OPTIONAL)");
    let (server, keys) = (&secure.server, secure.server.folder().path().join("ssl/key"));
    let mut running = Application::new(&secure.client("ANY", "CN=QM1"));
    secure.authority.issue(&keys, "tls", "renewed");
    fs::write(keys.join("ca.crt"), "").unwrap();
    server.mqsc("REFRESH SECURITY TYPE(SSL)").unwrap();
    secure.client("ANY", "CN=renewed").connect().unwrap();
    running.put(PutOptions::NONE, "still here").unwrap();

    secure.authority.issue(&keys, "own", "own");
    server.mqsc("ALTER QMGR CERTLABL('own')").unwrap();
    secure.client("ANY", "CN=own").connect().unwrap();
    Authority::new().issue(&keys, "own", "own");
    assert_refused(&secure.client("ANY", ""), 2393, "nothing in ca.crt signed");
}

#[test]
fn a_client_that_keeps_to_its_queue_manager_never_leaves_tls_for_it() {
    let secure = Secure::new("SSLCIPH(ANY) SSLCAUTH(OPTIONAL)");
    let (server, proxy) = (&secure.server, secure.server.proxy());
    server.mqsc("DEFINE CHANNEL(PLAIN) CHLTYPE(SVRCONN)").unwrap();
    let entry = |channel: String, cipher: &str| Channel {
        queue_manager: "QM1".into(),
        cipher: cipher.into(),
        ..channel.parse().unwrap()
    };
    let plain = entry(format!("PLAIN/TCP/127.0.0.1({})", server.port), "");
    let [table, settings] = ["table.json", "client.ini"].map(|name| server.home().join(name));
    fs::write(&table, ccdt::table::write(&[entry(Scratch::server(proxy.port()), "ANY"), plain]))
        .unwrap();
    fs::write(&settings, "CHANNELS:\n ReconDelay=(20,20)\n MQReconnectTimeout=1\n").unwrap();
    let environment = Environment::default()
        .with("MQSSLKEYR", secure.client_keys.to_str().unwrap())
        .with("MQCLNTCF", settings.to_str().unwrap());
    let client = Connect::new("QM1").environment(environment).table_url(table.to_str().unwrap());
    let client = client.binding(client::Binding::Client).reconnect(Reconnect::SameQueueManager);
    let mut application = Application::new(&client);
    application.put(PutOptions::NONE, "secret").unwrap();

    proxy.plan(Way::ToServer, 0, Mishap::Outage);
    assert_eq!(application.get(GetOptions::SYNCPOINT), Err(Reason::RECONNECT_TIMED_OUT));
    assert_eq!(server.drain(), ["secret"]);
}
