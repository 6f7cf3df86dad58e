/// Clients of rustls take the process's provider, and there is none until one is installed.
pub fn install_provider() {
    // It fails only if a provider is installed already.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, and is the one provider that is linked")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}
