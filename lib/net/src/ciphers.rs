//! IBM's CipherSpec names for what rustls has.

use std::sync::Arc;

use mqi::Reason;
use rustls::crypto::{CryptoProvider, ring};
use rustls::version::{TLS12, TLS13};
use rustls::{CipherSuite as Suite, SupportedCipherSuite, SupportedProtocolVersion};

use crate::Failure;

type Version = &'static SupportedProtocolVersion;

const SPECS: [(&str, Suite); 7] = [
    ("TLS_AES_128_GCM_SHA256", Suite::TLS13_AES_128_GCM_SHA256),
    ("TLS_AES_256_GCM_SHA384", Suite::TLS13_AES_256_GCM_SHA384),
    ("TLS_CHACHA20_POLY1305_SHA256", Suite::TLS13_CHACHA20_POLY1305_SHA256),
    ("ECDHE_ECDSA_AES_128_GCM_SHA256", Suite::TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256),
    ("ECDHE_ECDSA_AES_256_GCM_SHA384", Suite::TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384),
    ("ECDHE_RSA_AES_128_GCM_SHA256", Suite::TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256),
    ("ECDHE_RSA_AES_256_GCM_SHA384", Suite::TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384),
];

static ALIASES: [(&str, &[Version]); 5] = [
    ("ANY", &[&TLS13, &TLS12]),
    ("ANY_TLS12", &[&TLS12]),
    ("ANY_TLS12_OR_HIGHER", &[&TLS13, &TLS12]),
    ("ANY_TLS13", &[&TLS13]),
    ("ANY_TLS13_OR_HIGHER", &[&TLS13]),
];

/// A provider of just the suites that `spec` allows, and their versions of TLS.
pub fn provider(spec: &str) -> Result<(Arc<CryptoProvider>, Vec<Version>), Failure> {
    let spec = spec.trim().to_ascii_uppercase();
    let versions = ALIASES.iter().find(|alias| alias.0 == spec).map_or(&[][..], |alias| alias.1);
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, as docs/tls.md says")]
    let mut provider = ring::default_provider();
    provider.cipher_suites.retain(|suite| {
        let name = name(*suite);
        !name.is_empty() && (name == spec || versions.contains(&suite.version()))
    });
    let mut versions: Vec<_> = provider.cipher_suites.iter().map(|suite| suite.version()).collect();
    versions.dedup();
    if versions.is_empty() {
        let known = ALIASES.iter().map(|alias| alias.0).chain(SPECS.iter().map(|spec| spec.0));
        let known = known.collect::<Vec<_>>().join(", ");
        let cause = format!("the CipherSpec {spec:?} is not supported; use one of {known}");
        return Err(Failure::new(Reason::UNSUPPORTED_CIPHER_SUITE, cause));
    }
    Ok((Arc::new(provider), versions))
}

/// Blank if IBM has no name for it.
pub fn name(suite: SupportedCipherSuite) -> String {
    SPECS.iter().find(|spec| spec.1 == suite.suite()).map_or("", |spec| spec.0).to_owned()
}
