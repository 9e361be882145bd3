//! A certificate authority that fills key repositories.

use std::fs;
use std::path::Path;

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};

pub struct Authority {
    certificate: String,
    issuer: Issuer<'static, KeyPair>,
}

fn named(name: &str) -> (CertificateParams, KeyPair) {
    let mut parameters = CertificateParams::default();
    parameters.distinguished_name.push(DnType::CommonName, name);
    (parameters, KeyPair::generate().unwrap())
}

impl Authority {
    pub fn new() -> Self {
        let (mut parameters, key) = named("Authority");
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let certificate = parameters.self_signed(&key).unwrap().pem();
        Self { certificate, issuer: Issuer::new(parameters, key) }
    }

    pub fn issue(&self, folder: &Path, label: &str, name: &str) {
        let (parameters, key) = named(name);
        let certificate = parameters.signed_by(&key, &self.issuer).unwrap().pem();
        fs::create_dir_all(folder).unwrap();
        fs::write(folder.join("ca.crt"), &self.certificate).unwrap();
        fs::write(folder.join(format!("{label}.crt")), certificate).unwrap();
        fs::write(folder.join(format!("{label}.key")), key.serialize_pem()).unwrap();
    }
}
