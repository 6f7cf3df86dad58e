//! A grant's tokens in the state store: encrypted, by account, and behind a lock that passes on when its holder dies.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce};
use ring::rand::SystemRandom;
use ring::{hkdf, hmac};
use rowcrew_contract::format::Format;
use rowcrew_contract::ids::{Digest, Project};
use rowcrew_contract::ports::{Replaces, Shelf, Shelves, Stock};
use rowcrew_contract::{Code, Error, Result};
use serde::{Deserialize, Serialize};

use super::Grant;

/// No user's project starts with a dot, so no command lists or clears these.
const PROJECT: &str = ".tokens";
const LOCK_TERM: Duration = Duration::from_secs(10);
/// For a token that can be had again at any time.
const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Serialize, Deserialize)]
pub struct Kept {
    /// Tells it from another grant of the same text.
    pub serial: Digest,
    pub purpose: Digest,
    pub access_token: String,
    pub good_until: Option<SystemTime>,
    /// The latest, which may no longer be the connection's own.
    pub refresh_token: Option<String>,
    pub instance_url: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Sealed {
    nonce: [u8; NONCE_LEN],
    text: Bytes,
}

impl Format for Kept {
    const NAME: &'static str = "token";
    const VERSION: u32 = 1;
}

impl Format for Sealed {
    const NAME: &'static str = "sealed token";
    const VERSION: u32 = 1;
}

pub struct Locker {
    shelves: Arc<dyn Shelves>,
    shelf: Shelf,
    /// It follows from the secret too, so a new secret starts afresh.
    name: String,
    key: LessSafeKey,
}

impl Kept {
    pub fn has_expired(&self) -> bool {
        self.good_until.is_some_and(|end| end <= SystemTime::now())
    }
}

impl Locker {
    pub fn new(shelves: Arc<dyn Shelves>, account: &str, grant: &Grant) -> Result<Self> {
        let (owner, secret) = grant.identity();
        let root = hkdf::Salt::new(hkdf::HKDF_SHA256, account.as_bytes()).extract(secret.as_bytes());
        let naming = hmac::Key::from(root.expand(&[b"token name"], hmac::HMAC_SHA256).map_err(Error::internal)?);
        let key = LessSafeKey::new(root.expand(&[b"token key"], &AES_256_GCM).map_err(Error::internal)?.into());
        let project = Project { account: account.into(), name: PROJECT.into() };
        let name = hex::encode(hmac::sign(&naming, owner.as_bytes()));
        Ok(Self { shelves, shelf: Shelf { project, namespace: "oauth2".into() }, name, key })
    }

    pub async fn read(&self) -> Result<Option<Kept>> {
        let found = self.shelves.get(&self.shelf, vec![self.name.clone()]).await.map_err(of_state)?;
        let Some(stored) = found.into_iter().flatten().next() else { return Ok(None) };
        let Sealed { nonce, text } = Sealed::decode(&stored)?;
        let mut text = text.to_vec();
        let plain = self.key.open_in_place(Nonce::assume_unique_for_key(nonce), Aad::from(&self.name), &mut text);
        let damaged = |_| Error::new(Code::CorruptState, "a kept token cannot be decrypted").mend("set a new secret");
        Kept::decode(plain.map_err(damaged)?).map(Some)
    }

    pub async fn write(&self, kept: &Kept) -> Result<()> {
        let nonce: [u8; NONCE_LEN] = ring::rand::generate(&SystemRandom::new()).map_err(Error::internal)?.expose();
        let (mut text, once) = (kept.encode().to_vec(), Nonce::assume_unique_for_key(nonce));
        self.key.seal_in_place_append_tag(once, Aad::from(&self.name), &mut text).map_err(Error::internal)?;
        let value = Sealed { nonce, text: text.into() }.encode();
        let stock = Stock { key: self.name.clone(), value, replaces: Replaces::Anything };
        let lifetime = kept.refresh_token.is_none().then_some(KEPT_FOR);
        self.shelves.put(&self.shelf, vec![stock], lifetime).await.map(drop).map_err(of_state)
    }

    /// Does `work` while no other process does. `None`, with nothing done, if another is at it.
    pub async fn alone<T>(&self, work: impl Future<Output = Result<T>>) -> Result<Option<T>> {
        let (key, mark) = (format!("{}.lock", self.name), Bytes::copy_from_slice(uuid::Uuid::new_v4().as_bytes()));
        let lock = || async {
            let stock = Stock { key: key.clone(), value: mark.clone(), replaces: Replaces::Only(mark.clone()) };
            let in_the_way = self.shelves.put(&self.shelf, vec![stock], Some(LOCK_TERM)).await.map_err(of_state)?;
            Ok::<_, Error>(in_the_way.iter().all(Option::is_none))
        };
        if !lock().await? {
            return Ok(None);
        }
        // Work that has lost the lock still goes on: the token that it gets may be the only one left.
        let keep_locked = async {
            loop {
                tokio::time::sleep(LOCK_TERM / 4).await;
                let _ = lock().await;
            }
        };
        let done = tokio::select! {
            done = work => done,
            never = keep_locked => match never as Infallible {},
        };
        // A lock that cannot be removed runs out.
        if lock().await == Ok(true) {
            let _ = self.shelves.clear(&self.shelf, Some(&key)).await;
        }
        done.map(Some)
    }
}

/// The shelves call every failure the cache's.
fn of_state(mut error: Error) -> Error {
    if error.code == Code::CacheUnavailable {
        error.code = Code::StateUnavailable;
        error.cause = error.cause.replace("the cache is unavailable", "tokens cannot be kept");
    }
    error
}
