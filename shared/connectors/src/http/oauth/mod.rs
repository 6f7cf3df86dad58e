//! OAuth 2: a connection's access token, which one caller at a time renews for all workers.

mod grant;
mod locker;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

pub(super) use grant::{Grant, GrantSettings};
use locker::{Kept, Locker};
use parking_lot::Mutex;
use reqwest::header::HeaderValue;
use rowcrew_contract::{Code, Error, Result};
use url::Url;

use super::connection::header_value;
use super::redact::Redactor;
use crate::access::Access;

const FIRST_WAIT: Duration = Duration::from_millis(10);
const LONGEST_WAIT: Duration = Duration::from_millis(200);
/// For this long a refused login is not tried again, nor a token replaced where new ones have not helped.
const REST: Duration = Duration::from_secs(30);
/// After this many new tokens in a row that the API never took, a 401 is not the token's fault.
const MOST_DOUBTS: u32 = 2;

pub(super) struct Tokens {
    grant: Grant,
    locker: Locker,
    held: Mutex<Option<Arc<Token>>>,
    /// Locked by the one call that is getting a token. It holds the latest failure to get one.
    renewing: tokio::sync::Mutex<Option<(Instant, Error)>>,
}

pub(super) struct Token {
    pub header: HeaderValue,
    /// The server that the token is for, if it names one.
    pub instance: Option<Url>,
    pub redactor: Redactor,
    kept: Kept,
    taken_at: Instant,
    /// The API has answered it with something other than 401.
    is_proven: AtomicBool,
    /// How many tokens directly before it were never proven.
    doubts: u32,
}

impl Tokens {
    pub fn new(grant: Grant, access: &Access) -> Result<Self> {
        let shelves = access.tokens.ok_or_else(|| Error::internal("there is no place to keep tokens"))?;
        let locker = Locker::new(shelves.clone(), access.account, &grant)?;
        Ok(Self { grant, locker, held: Mutex::default(), renewing: Default::default() })
    }

    pub fn held(&self) -> Option<Arc<Token>> {
        self.held.lock().clone()
    }

    pub async fn current(&self) -> Result<Arc<Token>> {
        match self.held() {
            Some(token) if !token.kept.has_expired() => Ok(token),
            expired => self.replace(expired.as_deref()).await,
        }
    }

    /// Another token for one that got a 401, if another may help.
    pub async fn in_place_of(&self, refused: &Token) -> Result<Option<Arc<Token>>> {
        let is_hopeless = refused.doubts_after() > MOST_DOUBTS && refused.taken_at.elapsed() < REST;
        if is_hopeless { Ok(None) } else { self.replace(Some(refused)).await.map(Some) }
    }

    async fn replace(&self, spent: Option<&Token>) -> Result<Arc<Token>> {
        let is_good = |kept: &Kept| {
            kept.purpose == self.grant.purpose
                && !kept.has_expired()
                && spent.is_none_or(|spent| spent.kept.serial != kept.serial)
        };
        let asked_at = Instant::now();
        let mut failure = self.renewing.lock().await;
        if let Some(newer) = self.held().filter(|held| is_good(&held.kept)) {
            return Ok(newer);
        }
        if let Some((at, error)) = &*failure
            && (*at > asked_at || (error.code == Code::LoginRefused && at.elapsed() < REST))
        {
            return Err(error.clone());
        }
        let obtained = Box::pin(self.obtain(&is_good)).await;
        let token = obtained.and_then(|kept| Token::new(kept, spent.map_or(0, Token::doubts_after))).map(Arc::new);
        *failure = token.as_ref().err().map(|error| (Instant::now(), error.clone()));
        token.inspect(|token| *self.held.lock() = Some(token.clone()))
    }

    /// Takes the token that another process has got, or is getting, and otherwise asks for one.
    async fn obtain(&self, is_good: &(dyn Fn(&Kept) -> bool + Sync)) -> Result<Kept> {
        let mut wait = FIRST_WAIT;
        loop {
            if let Some(kept) = self.locker.read().await?.filter(is_good) {
                return Ok(kept);
            }
            let renew = async {
                match self.locker.read().await? {
                    Some(kept) if is_good(&kept) => Ok(kept),
                    old => {
                        let new = self.grant.ask(old.and_then(|old| old.refresh_token)).await?;
                        self.locker.write(&new).await.map(|()| new)
                    }
                }
            };
            if let Some(kept) = self.locker.alone(renew).await? {
                return Ok(kept);
            }
            tokio::time::sleep(wait).await;
            wait = (2 * wait).min(LONGEST_WAIT);
        }
    }
}

impl Token {
    fn new(kept: Kept, doubts: u32) -> Result<Self> {
        let mut header = header_value("Authorization", &format!("Bearer {}", kept.access_token))?;
        header.set_sensitive(true);
        let secrets: Vec<String> = kept.refresh_token.iter().chain([&kept.access_token]).cloned().collect();
        Ok(Self {
            header,
            instance: kept.instance_url.as_deref().and_then(|url| Url::parse(url).ok()),
            redactor: Redactor::new(&secrets)?,
            kept,
            taken_at: Instant::now(),
            is_proven: false.into(),
            doubts,
        })
    }

    pub fn prove(&self) {
        self.is_proven.store(true, Ordering::Relaxed);
    }

    fn doubts_after(&self) -> u32 {
        if self.is_proven.load(Ordering::Relaxed) { 0 } else { self.doubts + 1 }
    }
}

impl std::fmt::Debug for Tokens {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Tokens").finish_non_exhaustive()
    }
}
