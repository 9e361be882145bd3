use std::io::{ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};
use std::{fs, thread};

use mqi::{Reason, Text};
use protocol::link::Purpose;
use protocol::network::{Greeting, TlsTerms};
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use tempfile::TempDir;

use crate::{Failure, Wire, refuse};

type Dialled = Result<Option<Wire>, Failure>;

fn deadline() -> Instant {
    Instant::now() + Duration::from_secs(60)
}

/// Dials a listener that reads the greeting and then does `answer`.
fn dial<T: Send>(
    tls: Option<&TlsTerms>,
    answer: impl FnOnce(TcpStream) -> T + Send,
) -> (Dialled, T) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::scope(|scope| {
        let server = scope.spawn(|| {
            let mut stream = listener.accept().unwrap().0;
            stream.read_exact(&mut [0; size_of::<Greeting>()]).unwrap();
            answer(stream)
        });
        (dial_port(port, tls), server.join().unwrap())
    })
}

fn dial_port(port: u16, tls: Option<&TlsTerms>) -> Dialled {
    let greeting = Greeting::new(Purpose::LINK, Text::truncating("C"), false);
    Wire::dial("127.0.0.1", port, greeting, tls, deadline())
}

fn meet(client: Option<&TlsTerms>, server: Option<&TlsTerms>) -> (Dialled, Result<Wire, Failure>) {
    dial(client, |stream| Wire::accept(stream.into(), server, deadline()))
}

fn pair(client: Option<&TlsTerms>, server: Option<&TlsTerms>) -> (Wire, Wire) {
    let (dialled, accepted) = meet(client, server);
    (dialled.unwrap().unwrap(), accepted.unwrap())
}

fn named(name: &str, is_authority: bool) -> CertificateParams {
    let mut parameters = CertificateParams::default();
    parameters.distinguished_name.push(DnType::CommonName, name);
    if is_authority {
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    }
    parameters
}

/// A repository whose authority has signed `tls` (CN=QM1), `app` and the expired `old`.
struct Keys(TempDir);

impl Keys {
    fn new() -> Self {
        let keys = Self(TempDir::new().unwrap());
        let (authority, key) = (named("Authority", true), KeyPair::generate().unwrap());
        keys.write("ca.crt", &authority.self_signed(&key).unwrap().pem());
        let issuer = Issuer::new(authority, key);
        for (label, name) in [("tls", "QM1"), ("app", "app"), ("old", "old")] {
            let (mut parameters, key) = (named(name, false), KeyPair::generate().unwrap());
            if label == "old" {
                parameters.not_after = rcgen::date_time_ymd(2001, 1, 1);
            }
            keys.write(
                &format!("{label}.crt"),
                &parameters.signed_by(&key, &issuer).unwrap().pem(),
            );
            keys.write(&format!("{label}.key"), &key.serialize_pem());
        }
        keys
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn terms(&self, cipher: &str, label: &str) -> TlsTerms {
        let repository = self.0.path().display().to_string();
        TlsTerms { cipher: cipher.into(), repository, label: label.into(), ..TlsTerms::default() }
    }
}

fn assert_fails<T>(result: Result<T, Failure>, reason: i32, cause: &str) {
    let failure = result.err().expect("it should fail");
    assert!(failure.reason == Reason(reason) && failure.cause.contains(cause), "{failure}");
}

#[test]
fn bytes_cross_whole_and_in_order_until_the_end() {
    let keys = Keys::new();
    for tls in [None, Some(keys.terms("ANY_TLS12", "")), Some(keys.terms("ANY_TLS13", ""))] {
        let (mut client, mut server) = pair(tls.as_ref(), tls.as_ref());
        let mut received = Vec::new();
        assert_eq!(server.read(&mut received, 10).unwrap(), 0);
        let late = server.read_exact(&mut received, 1, Some(Instant::now())).unwrap_err();
        assert_eq!(late.kind(), ErrorKind::TimedOut);

        assert_eq!(client.write(&[b"head", b"", b"body"]).unwrap(), 8);
        server.read_exact(&mut received, 4, None).unwrap();
        assert!(server.has_buffered());
        assert_eq!(server.read(&mut received, 100).unwrap(), 4);
        assert!(received == b"headbody" && !server.has_buffered());

        // Nobody reads, so that the socket fills.
        let block: Vec<u8> = (0..=250).cycle().take(251 * 1000).collect();
        let mut sent = 0;
        while let written @ 1.. = client.write(&[&block[sent % 251..]]).unwrap() {
            sent += written;
        }
        assert_eq!(client.has_unflushed(), tls.is_some());
        let rest = &block[sent % 251..];
        received.clear();
        thread::scope(|scope| {
            scope.spawn(move || client.write_all(&[rest], None).unwrap());
            server.read_exact(&mut received, sent + rest.len(), Some(deadline())).unwrap();
        });
        assert!(received.chunks(251).all(|chunk| chunk == &block[..251]));
        let end = server.read_exact(&mut received, 1, Some(deadline())).unwrap_err();
        assert_eq!(end.kind(), ErrorKind::UnexpectedEof);
    }
}

#[test]
fn a_caller_tells_a_refusal_from_a_death_and_a_stranger() {
    assert_fails(dial(None, |it| refuse(it, Reason(2540))).0, 2540, "no such channel");
    assert!(dial(None, drop).0.unwrap().is_none());
    let stranger = |mut stream: TcpStream| stream.write_all(b"TSH and so on").unwrap();
    assert_fails(dial(None, stranger).0, 2059, "not a PairMQ listener");
    let keys = Keys::new();
    let dies_in_handshake = |stream| refuse(stream, Reason::NONE);
    assert!(dial(Some(&keys.terms("ANY", "")), dies_in_handshake).0.unwrap().is_none());
}

#[test]
fn each_end_learns_the_cipher_and_the_others_name() {
    let keys = Keys::new();
    for cipher in ["TLS_CHACHA20_POLY1305_SHA256", "ECDHE_ECDSA_AES_256_GCM_SHA384"] {
        let server = keys.terms("ANY_TLS12_OR_HIGHER", "ibmwebspheremqqm1");
        let (client, server) = pair(Some(&keys.terms(cipher, "app")), Some(&server));
        let (client, server) = (client.secured().unwrap(), server.secured().unwrap());
        assert_eq!([&client.cipher, &client.subject], [cipher, "CN=QM1"]);
        assert_eq!([server.subject, server.issuer], ["CN=app", "CN=Authority"]);
    }
}

#[test]
fn a_peer_that_does_not_fit_is_refused_and_both_ends_know_why() {
    let (keys, strange) = (Keys::new(), Keys::new());
    for cipher in ["ANY_TLS12", "ANY_TLS13"] {
        let usual = keys.terms(cipher, "");
        let wanting = |peer: &str| TlsTerms { peer_pattern: peer.into(), ..usual.clone() };
        let refused = |client: &TlsTerms, server: &TlsTerms, causes: [&str; 2]| {
            let (dialled, accepted) = meet(Some(client), Some(server));
            assert_fails(dialled, 2393, causes[0]);
            assert_fails(accepted, 2393, causes[1]);
        };
        pair(Some(&wanting("CN=QM*")), Some(&wanting("CN=QM1")));
        assert_fails(meet(Some(&wanting("CN=QM2")), Some(&usual)).0, 2398, "CN=QM1");
        refused(&usual, &wanting("CN=app"), ["SSLPEER", "CN=QM1"]);
        refused(&strange.terms(cipher, ""), &usual, ["nothing in ca.crt", "did not accept"]);
        refused(&usual, &keys.terms(cipher, "old"), ["Expired", "did not accept"]);
        refused(&keys.terms(cipher, "old"), &usual, ["did not accept", "Expired"]);
        let other = keys.terms("ECDHE_RSA_AES_128_GCM_SHA256", "");
        refused(&other, &usual, ["nothing in common"; 2]);

        let outsider = Keys::new();
        outsider.write("ca.crt", &keys.read("ca.crt"));
        refused(&outsider.terms(cipher, ""), &usual, ["did not accept", "nothing in ca.crt"]);
        fs::remove_file(outsider.0.path().join("tls.crt")).unwrap();
        let anonymous = outsider.terms(cipher, "");
        assert_eq!(pair(Some(&anonymous), Some(&usual)).1.secured().unwrap().subject, "");
        let strict = TlsTerms { needs_peer_certificate: true, ..usual.clone() };
        refused(&anonymous, &strict, ["wants a certificate", "sent no certificate"]);
        refused(&anonymous, &wanting("CN=*"), ["wants a certificate", "sent no certificate"]);
    }
}

#[test]
fn a_self_signed_certificate_is_trusted_if_listed_even_as_windows_saves_it() {
    let (keys, key) = (Keys::new(), KeyPair::generate().unwrap());
    let saved = |pem: String| format!("\u{feff}{}", pem.replace('\n', "\r\n"));
    let certificate = saved(named("self", true).self_signed(&key).unwrap().pem());
    keys.write("tls.crt", &certificate);
    keys.write("tls.key", &saved(key.serialize_pem()));
    let terms = keys.terms("any", "");
    assert_fails(meet(Some(&terms), Some(&terms)).0, 2393, "certificate");
    keys.write("ca.crt", &certificate);
    assert_eq!(pair(Some(&terms), Some(&terms)).1.secured().unwrap().subject, "CN=self");
}

#[test]
fn unusable_settings_fail_at_either_end() {
    let keys = Keys::new();
    let usual = keys.terms("ANY", "");
    keys.write("store.kdb", "");
    keys.write("app.key", &keys.read("tls.key"));
    keys.write("old.key", "rubbish");
    let at =
        |name| TlsTerms { repository: format!("{}/{name}", usual.repository), ..usual.clone() };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    for (terms, reason, cause) in [
        (keys.terms("TLS_RSA_WITH_AES_128_CBC_SHA256", ""), 2400, "ANY_TLS13"),
        (at("store"), 2381, "runmqakm"),
        (at("store.p12"), 2381, "openssl pkcs12"),
        (at("absent"), 2381, "no such folder"),
        (keys.terms("ANY", "absent"), 2381, "absent.crt"),
        (keys.terms("ANY", "../app"), 2381, "holds a /"),
        (keys.terms("ANY", "app"), 2381, "cannot serve"),
        (keys.terms("ANY", "old"), 2381, "no unencrypted PEM"),
        (TlsTerms { peer_pattern: "rubbish".into(), ..usual.clone() }, 2399, "SSLPEER"),
    ] {
        assert_fails(dial_port(listener.local_addr().unwrap().port(), Some(&terms)), reason, cause);
        let (dialled, accepted) = meet(Some(&usual), Some(&terms));
        assert_fails(dialled, reason, "refused");
        assert_fails(accepted, reason, cause);
    }
}
