//! The certificate, the limits, and refusals that no handler makes.

use std::fs;
use std::io::Read;
use std::net::{Ipv4Addr, TcpStream};
use std::os::unix::fs::PermissionsExt;

use checker::{PATIENCE, Role, wait_until};

use crate::fixture::{LONG_BYTES, MESSAGE, Request, Site};

const LOGIN: &str = "/ibmmq/rest/v1/login";

#[test]
fn the_self_signed_certificate_is_made_once_and_its_key_is_private() {
    let site = Site::start();
    let certificate = fs::read(site.certificate()).unwrap();
    let key = fs::metadata(site.certificate().with_extension("key")).unwrap();
    assert_eq!(key.permissions().mode() & 0o777, 0o600);

    site.manager.kill("amqweb", Role::Single).unwrap();
    site.wait_serving();
    assert_eq!(fs::read(site.certificate()).unwrap(), certificate);
}

#[test]
fn a_given_certificate_is_used_as_its_files_are_now() {
    let site = Site::stopped();
    site.configure(&[("CertificateFile", "site.crt"), ("KeyFile", "site.key")]);
    let file = |name| site.manager.folder().path().join(name);
    let issue = |kept_as| {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let as_saved = |pem: String| format!("\u{feff}{}", pem.replace('\n', "\r\n"));
        fs::write(file("site.crt"), as_saved(issued.cert.pem())).unwrap();
        fs::write(file(kept_as), issued.cert.pem()).unwrap();
        as_saved(issued.signing_key.serialize_pem())
    };
    let trusting = |name| Request::new(site.web_port, Some(file(name)), "GET", LOGIN).try_send();

    let key = issue("first");
    site.manager.start().unwrap();
    assert!(trusting("first").is_err());
    wait_until("the log's line", || site.manager.log().contains("site.key").then_some(())).unwrap();
    site.metrics("/metrics").send().expect(200);
    fs::write(file("site.key"), key).unwrap();
    trusting("first").unwrap().expect(401);

    let key = issue("second");
    trusting("first").unwrap().expect(401);
    fs::write(file("site.key"), key).unwrap();
    trusting("second").unwrap().expect(401);
    assert!(!site.certificate().exists());
}

#[test]
fn every_refusal_has_ibms_shape() {
    let site = Site::start();
    site.admin("GET", "/ibmmq/rest/v4/login").send().refusal(404, "MQWB0116E");
    site.admin("GET", "/metrics").send().refusal(404, "MQWB0116E");
    site.admin("GET", &MESSAGE.replace("/Q/", "/%FF/")).send().refusal(400, "MQWB0107E");
    let wrong_method = site.admin("PUT", MESSAGE).send();
    assert!(wrong_method.header("allow").unwrap().contains("DELETE"));
    wrong_method.refusal(405, "MQWB0116E");

    let login =
        |content_type, body: &str| site.request("POST", LOGIN).body(content_type, body).send();
    login("application/json", "{\"username\":").refusal(400, "MQWB0107E");
    login("application/json", "{}").refusal(400, "MQWB0107E");
    login("text/plain", "{}").refusal(415, "MQWB0107E");
    login("application/json", "\u{feff}{\"username\":\"a\",\r\n\"password\":\"\"}").expect(401);
}

#[test]
fn what_is_too_large_is_refused_before_it_is_read() {
    let site = Site::with_queue();
    let announce = |request: Request, bytes: usize| {
        let request = request.header("Content-Type", "application/json");
        request.header("Content-Length", &bytes.to_string()).send().refusal(413, "MQWB0107E")
    };
    announce(site.request("POST", LOGIN), 4097);
    announce(site.admin("POST", "/ibmmq/rest/v1/admin/action/qmgr/QM1/mqsc"), (1 << 20) + 1);
    announce(site.admin("POST", MESSAGE), (100 << 20) + 1);

    let chunks = format!("1001\r\n{}\r\n", " ".repeat(4097));
    let chunked = site.request("POST", LOGIN).header("Content-Type", "application/json");
    let mut exchange = chunked.header("Transfer-Encoding", "chunked").begin().unwrap();
    exchange.write(chunks.as_bytes()).unwrap();
    exchange.reply().unwrap().refusal(413, "MQWB0107E");

    // The server may close the connection while the head is still being sent.
    let long_head = site.admin("GET", LOGIN).header("Padding", &"x".repeat(70_000)).try_send();
    assert!(long_head.is_err() || long_head.unwrap().status == 431);
}

#[test]
fn a_body_that_stalls_is_given_up_however_much_has_come() {
    let site = Site::with_queue();
    let put = site.admin("POST", MESSAGE).header("Content-Type", "text/plain");
    let mut exchange = put.header("Content-Length", &LONG_BYTES.to_string()).begin().unwrap();
    // At a second for each 64 KiB, this would earn twice the test's patience.
    exchange.write(&vec![b'x'; LONG_BYTES / 2]).unwrap();
    exchange.reply().unwrap().refusal(408, "MQWB0107E");
}

#[test]
fn replies_that_nobody_reads_cannot_overfill_the_memory() {
    const ROOM_BYTES: usize = 256 << 20;
    let site = Site::with_long_message();
    let browse = site.admin("GET", MESSAGE);
    let unread = Vec::from_iter((0..ROOM_BYTES / LONG_BYTES).map(|_| {
        let mut exchange = browse.begin().unwrap();
        exchange.head().unwrap().expect(200);
        exchange
    }));
    browse.send().refusal(503, "MQWB0000E");
    site.admin("GET", "/console/api/message?queue=Q").send().refusal(503, "MQWB0000E");
    site.admin("DELETE", MESSAGE).send().refusal(503, "MQWB0000E");
    site.admin("GET", LOGIN).send().expect(200);

    drop(unread);
    let got = site.admin("DELETE", MESSAGE).send_until_served().expect(200);
    assert_eq!(got.body.len(), LONG_BYTES);
}

#[test]
fn a_connection_past_the_limit_is_closed_at_once() {
    let site = Site::start();
    let connect = || TcpStream::connect((Ipv4Addr::LOCALHOST, site.metrics_port)).unwrap();
    let mut sockets = Vec::from_iter((0..33).map(|_| connect()));
    sockets[32].set_read_timeout(Some(PATIENCE)).unwrap();
    assert_eq!(sockets[32].read(&mut [0]).unwrap(), 0);
    let is_logged = || site.manager.log().contains("it has 32 already").then_some(());
    wait_until("the log's line", is_logged).unwrap();
    drop(sockets);
    wait_until("room", || site.metrics("/metrics").try_send().ok()).unwrap().expect(200);
}
