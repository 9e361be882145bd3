//! The certificate that HTTPS is served with.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use process::Step;
use protocol::home::Folder;
use protocol::settings::Web;
use rcgen::{CertificateParams, DnType, KeyPair};
use rustls::ServerConfig;
use rustls::crypto::{CryptoProvider, ring};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio_rustls::TlsAcceptor;

use crate::lock;

/// In the queue manager's folder, for the self-signed certificate.
const OWN_FOLDER: &str = "web";
const CERTIFICATE: &str = "tls.crt";
const KEY: &str = "tls.key";

pub fn acceptor(folder: &Folder, settings: &Web) -> io::Result<TlsAcceptor> {
    let [certificate, key] = match (&settings.certificate_file, &settings.key_file) {
        (Some(certificate), Some(key)) => [certificate, key].map(|it| folder.path().join(it)),
        _ => {
            let own = folder.path().join(OWN_FOLDER);
            if !own.exists() {
                self_sign(folder, settings, &own).step(format_args!("make {}", own.display()))?;
            }
            [own.join(CERTIFICATE), own.join(KEY)]
        }
    };
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, as docs/tls.md says")]
    let provider = Arc::new(ring::default_provider());
    let files = Files { certificate, key, provider: provider.clone(), latest: Mutex::default() };
    files.read();
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(io::Error::other)?
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(files));
    Ok(Arc::new(config).into())
}

/// They are read for each handshake, so a renewal needs no restart.
#[derive(Debug)]
struct Files {
    certificate: PathBuf,
    key: PathBuf,
    provider: Arc<CryptoProvider>,
    latest: Mutex<Latest>,
}

#[derive(Debug, Default)]
struct Latest {
    /// It serves while a renewal is half done.
    usable: Option<Arc<CertifiedKey>>,
    trouble: Option<String>,
}

impl Files {
    fn read(&self) -> Option<Arc<CertifiedKey>> {
        let mut latest = lock(&self.latest);
        match net::read_identity(&self.certificate, &self.key, &self.provider) {
            Ok(identity) => *latest = Latest { usable: Some(identity.into()), trouble: None },
            Err(net::Failure { cause, .. }) if latest.trouble.as_ref() != Some(&cause) => {
                tracing::error!("cannot use the web server's certificate: {cause}");
                latest.trouble = Some(cause);
            }
            Err(_) => {}
        }
        latest.usable.clone()
    }
}

impl ResolvesServerCert for Files {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.read()
    }
}

/// The folder is renamed into place, so a kill leaves both files or neither.
fn self_sign(folder: &Folder, settings: &Web, destination: &Path) -> io::Result<()> {
    let mut names = ["localhost", "127.0.0.1", "::1"].map(str::to_owned).to_vec();
    let host = nix::unistd::gethostname()?.into_string().ok().filter(|name| name.is_ascii());
    let address = settings.address.map(|it| it.ip()).filter(|it| !it.is_unspecified());
    names.extend(host.into_iter().chain(address.map(|it| it.to_string())));
    names.sort();
    names.dedup();

    let key = KeyPair::generate().map_err(io::Error::other)?;
    let mut terms = CertificateParams::new(names).map_err(io::Error::other)?;
    terms.distinguished_name.push(DnType::CommonName, format!("PairMQ {}", folder.name()));
    let certificate = terms.self_signed(&key).map_err(io::Error::other)?;

    let draft = destination.with_extension("new");
    fs::create_dir_all(&draft)?;
    for (name, text) in [(CERTIFICATE, certificate.pem()), (KEY, key.serialize_pem())] {
        let mut options = File::options();
        let options = options.write(true).create(true).truncate(true).mode(0o600);
        let mut file = options.open(draft.join(name))?;
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
    }
    File::open(&draft)?.sync_all()?;
    fs::rename(&draft, destination)?;
    File::open(folder.path())?.sync_all()
}
