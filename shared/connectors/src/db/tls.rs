//! How far a connection to a database is encrypted, and whom it trusts.

use std::io::Read;
use std::sync::Arc;

use rowcrew_contract::ports::Folder;
use rowcrew_contract::{Code, Error, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, SignatureScheme};
use schemars::JsonSchema;
use serde::Deserialize;

const LARGEST_PEM: u64 = 16 << 20;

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
        let provider = provider();
        let failed = |error| Error::new(Code::InvalidSetting, format!("cannot set up TLS: {error}"));
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(failed)?;
        let verifier: Arc<dyn ServerCertVerifier> = match self {
            Self::Verify => Arc::new(
                rustls_platform_verifier::Verifier::new_with_extra_roots(roots.to_vec(), provider).map_err(failed)?,
            ),
            _ => Arc::new(AnyCertificate(provider.signature_verification_algorithms)),
        };
        Ok(builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth())
    }
}

/// It is made the process's default too, which is where MySQL's client looks for one.
pub fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, and is the one provider that is linked")]
    let ring = rustls::crypto::ring::default_provider();
    // It fails only if a provider is installed already.
    let _ = ring.clone().install_default();
    Arc::new(ring)
}

pub fn read_roots(folder: &dyn Folder, path: &str) -> Result<Vec<CertificateDer<'static>>> {
    let mut pem = Vec::new();
    let read = folder.open(path)?.take(LARGEST_PEM).read_to_end(&mut pem);
    read.map_err(|error| Error::io(format_args!("read {path}"), &error))?;
    let roots: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&pem).collect();
    roots.ok().filter(|roots| !roots.is_empty()).ok_or_else(|| {
        Error::new(Code::InvalidSetting, format!("the `ca_file` {path} holds no certificate"))
            .mend("give a PEM file, with lines such as `-----BEGIN CERTIFICATE-----`")
    })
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
