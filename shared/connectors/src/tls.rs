//! What the clients of databases, file servers and mail servers need of TLS.

use std::fmt::Display;
use std::io::Read;
use std::sync::Arc;

use rowcrew_contract::ports::Folder;
use rowcrew_contract::{Code, Error, Result};
use rustls::ClientConfig;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls_platform_verifier::Verifier;

const LARGEST_PEM: u64 = 16 << 20;

/// It is made the process's default too, which is where some clients look for one.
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

/// Trusts the system's authorities, and `roots`.
pub fn verifying(roots: Vec<CertificateDer<'static>>) -> Result<ClientConfig> {
    config(Arc::new(Verifier::new_with_extra_roots(roots, provider()).map_err(cannot_set_up)?))
}

pub fn config(verifier: Arc<dyn ServerCertVerifier>) -> Result<ClientConfig> {
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    Ok(builder.map_err(cannot_set_up)?.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth())
}

pub fn cannot_set_up(cause: impl Display) -> Error {
    Error::new(Code::InvalidSetting, format!("cannot set up TLS: {cause}"))
        .mend("check `ca_file`, and that the system has CA certificates")
}
