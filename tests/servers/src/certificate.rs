//! A certificate for `localhost` and 127.0.0.1, from an authority that nothing trusts yet.

use std::path::PathBuf;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::process::Home;

pub struct Certificate {
    pub authority: PathBuf,
    pub chain: PathBuf,
    pub key: PathBuf,
}

impl Certificate {
    pub fn write(home: &Home) -> Self {
        Self::issue(home).expect("cannot make a certificate")
    }

    fn issue(home: &Home) -> Result<Self, rcgen::Error> {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "Rowcrew test authority");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
        let key = KeyPair::generate()?;
        let chain = CertificateParams::new(["localhost".into(), "127.0.0.1".into()])?.signed_by(&key, &authority)?;
        Ok(Self {
            authority: home.write("authority.pem", &authority.pem()),
            chain: home.write("chain.pem", &chain.pem()),
            key: home.write("key.pem", &key.serialize_pem()),
        })
    }
}
