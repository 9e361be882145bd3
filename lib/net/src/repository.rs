//! A key repository: a folder of PEM files, read afresh for each handshake.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mqi::Reason;
use protocol::network::TlsTerms;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use crate::Failure;
use crate::trust::Trust;

const TRUSTED: &str = "ca.crt";
const DEFAULT_LABEL: &str = "tls";
/// IBM's default labels are this and the name of the queue manager or user.
const IBM_LABEL_PREFIX: &str = "ibmwebspheremq";
const MAX_FILE_BYTES: u64 = 1024 * 1024;

/// The stores that IBM MQ reads, and how each becomes PEM.
const FOREIGN_STORES: [(&str, &str); 2] = [
    (
        "kdb",
        "export it with `runmqakm -keydb -convert -db KEY.kdb -stashed -new_format pkcs12 -target \
         KEY.p12`, then",
    ),
    ("p12", "to convert it,"),
];

pub struct Repository {
    folder: PathBuf,
    label: String,
}

impl Repository {
    pub fn open(terms: &TlsTerms) -> Result<Self, Failure> {
        if terms.repository.is_empty() {
            let cause = "the channel has a CipherSpec, but no key repository is set: name a folder \
                         of PEM files in MQSSLKEYR, MQSCO or mqclient.ini's SSLKeyRepository";
            return Err(Failure::new(Reason::KEY_REPOSITORY_ERROR, cause));
        }
        let folder = PathBuf::from(&terms.repository);
        if !folder.is_dir() {
            return Err(not_a_folder(&folder));
        }
        if terms.label.contains('/') {
            return Err(failure(&folder, format!("the label {:?} holds a /", terms.label)));
        }
        let mut repository = Self { folder, label: terms.label.clone() };
        let is_ibms_default = terms.label.starts_with(IBM_LABEL_PREFIX);
        if terms.label.is_empty() || (is_ibms_default && !repository.labelled("crt").exists()) {
            repository.label = DEFAULT_LABEL.to_owned();
        }
        Ok(repository)
    }

    /// No certificate is asked for, and there is no default one.
    pub fn is_anonymous(&self) -> bool {
        self.label == DEFAULT_LABEL && !self.labelled("crt").exists()
    }

    /// Converting a store that has no authorities leaves an empty file.
    pub fn trusts_anyone(&self) -> bool {
        self.folder.join(TRUSTED).metadata().is_ok_and(|file| file.len() > 0)
    }

    pub fn trust(&self, provider: &Arc<CryptoProvider>) -> Result<Trust, Failure> {
        let path = self.folder.join(TRUSTED);
        Trust::new(certificates(&path)?, provider).map_err(|error| failure(&path, error))
    }

    pub fn identity(&self, provider: &CryptoProvider) -> Result<CertifiedKey, Failure> {
        read_identity(&self.labelled("crt"), &self.labelled("key"), provider)
    }

    fn labelled(&self, extension: &str) -> PathBuf {
        self.folder.join(format!("{}.{extension}", self.label))
    }
}

/// From a PEM file of certificates, and one that holds the first's key.
pub fn read_identity(
    certificate: &Path,
    key: &Path,
    provider: &CryptoProvider,
) -> Result<CertifiedKey, Failure> {
    let chain = certificates(certificate)?;
    // The parser's own message could quote the key.
    let secret = PrivateKeyDer::from_pem_slice(&read(key)?).map_err(|_| {
        failure(key, "it holds no unencrypted PEM private key; `openssl pkey` writes one")
    })?;
    CertifiedKey::from_der(chain, secret, provider).map_err(|error| {
        let name = certificate.file_name().unwrap_or_default().display();
        failure(key, format!("it cannot serve the first certificate in {name}: {error}"))
    })
}

fn not_a_folder(path: &Path) -> Failure {
    for (extension, first_step) in FOREIGN_STORES {
        let is_named = path.extension().is_some_and(|it| it.eq_ignore_ascii_case(extension));
        let store = if is_named { path.to_owned() } else { path.with_added_extension(extension) };
        if is_named || store.exists() {
            let advice = format!(
                "PairMQ reads a folder of PEM files, not a .{extension} store; {first_step} run \
                 `openssl pkcs12 -in KEY.p12` with `-cacerts -nokeys -out ca.crt`, `-clcerts \
                 -nokeys -out tls.crt` and `-nocerts -nodes -out tls.key` in the folder {}",
                store.with_extension("").display()
            );
            return failure(&store, advice);
        }
    }
    failure(path, "there is no such folder; it should hold ca.crt, tls.crt and tls.key")
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Failure> {
    match CertificateDer::pem_slice_iter(&read(path)?).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        Ok(_) => Err(failure(path, "it holds no PEM certificate; `openssl x509` converts DER")),
        Err(error) => Err(failure(path, format!("it is not well-formed PEM: {error}"))),
    }
}

fn read(path: &Path) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|it| it.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| failure(path, error))? as u64 > MAX_FILE_BYTES {
        return Err(failure(path, format!("it is longer than {MAX_FILE_BYTES} bytes")));
    }
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
}

fn failure(path: &Path, cause: impl Display) -> Failure {
    let cause = format!("key repository: {}: {cause}", path.display());
    Failure::new(Reason::KEY_REPOSITORY_ERROR, cause)
}
