//! TLS from a shared secret. Every member makes the same key from it, and trusts that key alone.

use std::io;
use std::sync::Arc;

use rustls::client::Resumption;
use rustls::pki_types::{PrivateKeyDer, PrivatePkcs8KeyDer, ServerName};
use rustls::server::WebPkiClientVerifier;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio::io::BufReader;
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector, TlsStream};

const NAME: &str = "replica.invalid";
/// What RFC 8410 puts in front of an Ed25519 seed.
const PKCS8_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
const READ_BYTES: usize = 64 << 10;

pub type Stream = TlsStream<BufReader<TcpStream>>;

pub struct Tls {
    connector: TlsConnector,
    acceptor: TlsAcceptor,
}

impl Tls {
    pub fn new(seed: &[u8; 32]) -> Result<Self, Box<dyn std::error::Error>> {
        let key = PrivatePkcs8KeyDer::from([PKCS8_PREFIX, seed].concat());
        let pair = rcgen::KeyPair::from_pkcs8_der_and_sign_algo(&key, &rcgen::PKCS_ED25519)?;
        let certificate = rcgen::CertificateParams::new([NAME.to_owned()])?.self_signed(&pair)?;
        let (key, chain) = (PrivateKeyDer::from(key), vec![certificate.der().clone()]);
        let mut roots = RootCertStore::empty();
        roots.add(chain[0].clone())?;

        #[allow(deprecated, reason = "ring has no post-quantum key exchange, as docs/tls.md says")]
        let (roots, provider) =
            (Arc::new(roots), Arc::new(rustls::crypto::ring::default_provider()));
        let versions = [&rustls::version::TLS13];
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.clone(), provider.clone());
        let mut server = ServerConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&versions)?
            .with_client_cert_verifier(verifier.build()?)
            .with_single_cert(chain.clone(), key.clone_key())?;
        server.send_tls13_tickets = 0;
        let mut client = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&versions)?
            .with_root_certificates(roots)
            .with_client_auth_cert(chain, key)?;
        client.resumption = Resumption::disabled();
        Ok(Self { connector: Arc::new(client).into(), acceptor: Arc::new(server).into() })
    }

    pub async fn connect(&self, socket: TcpStream) -> io::Result<Stream> {
        let name = ServerName::try_from(NAME).expect("it is a name");
        self.connector.connect(name, buffered(socket)).await.map(Into::into).map_err(explain)
    }

    pub async fn accept(&self, socket: TcpStream) -> io::Result<Stream> {
        self.acceptor.accept(buffered(socket)).await.map(Into::into).map_err(explain)
    }
}

/// rustls would make a system call for every 4 KiB.
fn buffered(socket: TcpStream) -> BufReader<TcpStream> {
    BufReader::with_capacity(READ_BYTES, socket)
}

fn explain(error: io::Error) -> io::Error {
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(_) | rustls::Error::AlertReceived(_)) => {
            super::link::refusal("it has another secret; give every member the same --secret-file")
        }
        _ => error,
    }
}
