//! How far a connection to a database is encrypted, and whom it trusts.

use std::sync::Arc;

use rowcrew_contract::{Code, Error, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, SignatureScheme};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::tls::{self, provider};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tls {
    Disable,
    Prefer,
    Require,
    Verify,
}

impl Tls {
    /// By PostgreSQL's names or MySQL's.
    pub fn of_url(mode: &str) -> Result<Self> {
        match &*mode.to_ascii_lowercase().replace('_', "-") {
            "disable" | "disabled" => Ok(Self::Disable),
            "allow" | "prefer" | "preferred" => Ok(Self::Prefer),
            "require" | "required" => Ok(Self::Require),
            "verify-ca" | "verify-full" | "verify-identity" => Ok(Self::Verify),
            _ => Err(Error::unknown(
                Code::InvalidSetting,
                "sslmode",
                mode,
                ["disable", "prefer", "require", "verify-full"],
            )),
        }
    }

    pub fn config(self, roots: &[CertificateDer<'static>]) -> Result<ClientConfig> {
        match self {
            Self::Verify => tls::verifying(roots.to_vec()),
            _ => tls::config(Arc::new(AnyCertificate(provider().signature_verification_algorithms))),
        }
    }
}

/// Encrypts without asking who answers, as the databases' own clients do unless they are told to verify.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signed, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
