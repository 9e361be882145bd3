//! Which certificates an end accepts: those that lead to its `ca.crt`, or are in it.
//!
//! As in IBM MQ no host name is checked. SSLPEER is what pins a peer.

use std::error::Error as AnyError;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use rustls::{
    CertificateError, DigitallySignedStruct, DistinguishedName, Error, RootCertStore,
    SignatureScheme,
};
use x509_cert::Certificate;
use x509_cert::der::Decode;

#[derive(Debug)]
pub struct Trust {
    listed: Vec<CertificateDer<'static>>,
    roots: Arc<RootCertStore>,
    callers: Arc<dyn ClientCertVerifier>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Trust {
    pub fn new(
        listed: Vec<CertificateDer<'static>>,
        provider: &Arc<CryptoProvider>,
    ) -> Result<Self, Box<dyn AnyError>> {
        let mut roots = RootCertStore::empty();
        listed.iter().try_for_each(|certificate| roots.add(certificate.clone()))?;
        let roots = Arc::new(roots);
        let callers =
            WebPkiClientVerifier::builder_with_provider(roots.clone(), provider.clone()).build()?;
        Ok(Self { listed, roots, callers, algorithms: provider.signature_verification_algorithms })
    }

    /// A self-signed certificate often calls itself an authority, which no chain may end in. One
    /// that is itself listed therefore needs only to be in date.
    ///
    /// A certificate whose names cannot be read is refused, so none passes for "no certificate".
    fn is_listed(&self, certificate: &CertificateDer<'_>, now: UnixTime) -> Result<bool, Error> {
        let parsed = Certificate::from_der(certificate).or(Err(CertificateError::BadEncoding))?;
        let validity = parsed.tbs_certificate().validity();
        if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
            return Err(CertificateError::NotValidYet.into());
        }
        if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
            return Err(CertificateError::Expired.into());
        }
        Ok(self.listed.iter().any(|listed| listed[..] == certificate[..]))
    }
}

/// The two verifiers' traits ask for these alike.
macro_rules! signature_checks {
    ($($check:ident),*) => {
        $(fn $check(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            rustls::crypto::$check(message, certificate, signature, &self.algorithms)
        })*

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            self.algorithms.supported_schemes()
        }
    };
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if !self.is_listed(certificate, now)? {
            verify_server_cert_signed_by_trust_anchor(
                &ParsedCertificate::try_from(certificate)?,
                &self.roots,
                intermediates,
                now,
                self.algorithms.all,
            )?;
        }
        Ok(ServerCertVerified::assertion())
    }

    signature_checks!(verify_tls12_signature, verify_tls13_signature);
}

impl ClientCertVerifier for Trust {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        if self.is_listed(certificate, now)? {
            return Ok(ClientCertVerified::assertion());
        }
        self.callers.verify_client_cert(certificate, intermediates, now)
    }

    signature_checks!(verify_tls12_signature, verify_tls13_signature);
}
