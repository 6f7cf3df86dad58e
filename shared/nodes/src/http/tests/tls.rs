//! TLS with a private authority.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rowcrew_contract::Code;
use rowcrew_contract::journal::Reply;
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio::net::TcpListener;

use super::rig::{Rig, ids};
use super::server::{Server, say};

struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "a test's authority");
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    fn issue(&self) -> (rcgen::Certificate, KeyPair) {
        let key = KeyPair::generate().unwrap();
        (CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &self.0).unwrap(), key)
    }

    async fn server(&self, checks_clients: bool) -> Server {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.der().clone()).unwrap();
        #[allow(deprecated, reason = "ring is the one provider that is linked")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build().unwrap();
        let clients = if checks_clients { clients } else { WebPkiClientVerifier::no_client_auth() };
        let (certificate, key) = self.issue();
        let key = key.serialize_der().try_into().unwrap();
        let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
        let config = config.with_client_cert_verifier(clients);
        let config = config.with_single_cert(vec![certificate.der().clone()], key).unwrap();
        Server::listen(Some(Arc::new(config).into()), |_| say(200, "", "{}")).await
    }
}

/// The mend, if it was certainly not sent.
async fn refusal(rig: Rig) -> Option<String> {
    match rig.run("write,", &ids(1)).await.replies.remove(0) {
        Reply::Answered(_) => None,
        Reply::NotSent(error) => error.mend.clone(),
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn a_server_is_trusted_only_by_its_authority() {
    let authority = Authority::new();
    let server = authority.server(false).await;
    let trusting = |pem: &str| Rig::new(&server.url, "ca_file: ca.pem").file("ca.pem", pem);
    assert_eq!(refusal(trusting(&authority.0.pem())).await, None);
    assert!(refusal(trusting(&Authority::new().0.pem())).await.unwrap().contains("ca_file"));
    let broken = trusting("no certificate");
    let connected = broken.calling("", &ids(1).schema).connect(&broken.context);
    assert_eq!(connected.err().unwrap().code, Code::InvalidSetting);
}

#[tokio::test]
async fn a_client_shows_its_certificate() {
    let authority = Authority::new();
    let server = authority.server(true).await;
    let (certificate, key) = authority.issue();
    let (certificate, key) = (certificate.pem(), key.serialize_pem());
    let rig = |settings: &str| {
        let rig = Rig::new(&server.url, &format!("ca_file: ca.pem, {settings}")).file("ca.pem", &authority.0.pem());
        rig.file("me.pem", &certificate)
            .file("me.key", &key)
            .file("both.pem", &(key.clone() + &certificate))
            .secret("k", &key)
    };
    for settings in [
        "client_cert: both.pem",
        "client_cert: me.pem, client_key: me.key",
        "client_cert: me.pem, client_key: { secret: k }",
    ] {
        assert_eq!(refusal(rig(settings)).await, None, "{settings}");
    }
    assert!(refusal(rig("")).await.unwrap().contains("client_cert"));
}

#[tokio::test]
async fn a_timeout_in_the_handshake_sent_nothing() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let rig = Rig::new(&format!("https://{}", silent.local_addr().unwrap()), "ca_file: ca.pem, timeout: 400ms");
    assert!(refusal(rig.file("ca.pem", &Authority::new().0.pem())).await.is_some());
}
