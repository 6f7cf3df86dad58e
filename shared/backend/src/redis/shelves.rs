//! The cache in Redis: the state store's, or one of its own.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use deadpool_redis::redis::aio::MultiplexedConnection;
use deadpool_redis::redis::{self, Cmd, FromRedisValue, RedisResult, Script};
use rowcrew_contract::ids::Project;
use rowcrew_contract::ports::{Listing, Replaces, Shelf, Shelved, Shelves, Stock};
use rowcrew_contract::{Code, Error, Result};

use super::link::{Link, STATE_SETTING};
use super::step::LONGEST;
use crate::cache::unavailable;

static PUT: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("shelves.lua")));

/// How many keys one step of a walk over all of them looks at.
const STRIDE: usize = 5_000;

pub struct RedisShelves {
    link: Link,
    cluster: String,
    /// None in the state store, whose outage pauses a run as a whole.
    timeout: Option<Duration>,
}

impl RedisShelves {
    pub fn apart(url: &str, cluster: &str, timeout: Duration) -> Result<Self> {
        let link = Link::new(url, "ROWCREW_CACHE_URL", Duration::ZERO)?;
        Ok(Self { link, cluster: cluster.into(), timeout: Some(timeout) })
    }

    /// On a connection of its own, so that no lease waits behind a large read.
    pub fn in_state(url: &str, cluster: &str, outage: Duration) -> Result<Self> {
        Ok(Self { link: Link::new(url, STATE_SETTING, outage)?, cluster: cluster.into(), timeout: None })
    }

    fn project_prefix(&self, project: &Project) -> String {
        format!("{}:cache1:{}/{}:", self.cluster, project.account, project.name)
    }

    fn prefix(&self, shelf: &Shelf) -> String {
        format!("{}{}:", self.project_prefix(&shelf.project), hex::encode(&shelf.namespace))
    }

    async fn send<T, F>(&self, command: impl Fn(MultiplexedConnection) -> F) -> Result<T>
    where
        F: Future<Output = RedisResult<T>>,
    {
        let answer = match self.timeout {
            Some(timeout) => self.link.send_within(command, timeout).await,
            None => self.link.send(command).await.map_err(unavailable)?,
        };
        answer.map_err(|error| unavailable(self.link.explain("cannot use", &error)))
    }

    async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        self.send(|mut connection| async move { command.query_async(&mut connection).await }).await
    }

    /// Some of the keys that begin with `prefix`, and where to go on, which is 0 at the end.
    async fn scan(&self, prefix: &str, cursor: u64, stride: usize) -> Result<(u64, Vec<String>)> {
        self.query(redis::cmd("SCAN").arg((cursor, "MATCH", format!("{prefix}*"), "COUNT", stride))).await
    }

    async fn read(&self, prefix: &str, names: &[String]) -> Result<Vec<Shelved>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let pipeline = &names.iter().fold(redis::pipe(), |mut pipeline, name| {
            pipeline.get(name).pttl(name);
            pipeline
        });
        let found: Vec<(Option<Vec<u8>>, i64)> =
            self.send(|mut connection| async move { pipeline.query_async(&mut connection).await }).await?;
        let entries = names.iter().zip(found).filter_map(|(name, (value, millis))| {
            let expires_in = (millis != -1).then(|| Duration::from_millis(millis.max(0).cast_unsigned()));
            Some(Shelved { key: name.strip_prefix(prefix)?.into(), value: value?.into(), expires_in })
        });
        Ok(entries.collect())
    }
}

#[async_trait]
impl Shelves for RedisShelves {
    async fn get(&self, shelf: &Shelf, keys: Vec<String>) -> Result<Vec<Option<Bytes>>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let (prefix, mut command) = (self.prefix(shelf), redis::cmd("MGET"));
        for key in &keys {
            command.arg([&*prefix, key].concat());
        }
        self.query(&command).await.map(values)
    }

    async fn put(&self, shelf: &Shelf, items: Vec<Stock>, ttl: Option<Duration>) -> Result<Vec<Option<Bytes>>> {
        let (prefix, mut invocation) = (self.prefix(shelf), PUT.prepare_invoke());
        invocation.arg(ttl.map(|ttl| ttl.min(LONGEST).as_millis().max(1).to_string()).unwrap_or_default());
        for Stock { key, value, replaces } in &items {
            invocation.key([&*prefix, key].concat()).arg(&value[..]).arg(match replaces {
                Replaces::Nothing => ("nothing", &[][..]),
                Replaces::Only(old) => ("only", &old[..]),
                Replaces::Anything => ("anything", &[][..]),
            });
        }
        let invocation = &invocation;
        self.send(|mut connection| async move { invocation.invoke_async(&mut connection).await }).await.map(values)
    }

    async fn namespaces(&self, project: &Project) -> Result<Vec<(String, u64)>> {
        let (prefix, mut counts, mut cursor) = (self.project_prefix(project), BTreeMap::new(), 0);
        let namespace_of = |name: &String| {
            let (digits, _) = name.strip_prefix(&prefix)?.split_once(':')?;
            String::from_utf8(hex::decode(digits).ok()?).ok()
        };
        loop {
            let names;
            (cursor, names) = self.scan(&prefix, cursor, STRIDE).await?;
            names.iter().filter_map(namespace_of).for_each(|namespace| *counts.entry(namespace).or_default() += 1);
            if cursor == 0 {
                return Ok(counts.into_iter().collect());
            }
        }
    }

    async fn list(&self, shelf: &Shelf, from: Option<String>, most: usize) -> Result<Listing> {
        let foreign = |_| Error::new(Code::Usage, "no listing of the cache left off there").mend("list from the start");
        let (prefix, mut names) = (self.prefix(shelf), Vec::new());
        let mut cursor = from.map_or(Ok(0), |from| from.parse().map_err(foreign))?;
        loop {
            let found;
            (cursor, found) = self.scan(&prefix, cursor, most.clamp(1, STRIDE)).await?;
            names.extend(found);
            if cursor == 0 || names.len() >= most {
                break;
            }
        }
        names.sort_unstable();
        names.dedup();
        Ok(Listing { entries: self.read(&prefix, &names).await?, next: (cursor != 0).then(|| cursor.to_string()) })
    }

    async fn find(&self, shelf: &Shelf, key: &str) -> Result<Option<Shelved>> {
        let prefix = self.prefix(shelf);
        Ok(self.read(&prefix, &[[&*prefix, key].concat()]).await?.pop())
    }

    async fn clear(&self, shelf: &Shelf, key: Option<&str>) -> Result<u64> {
        let (prefix, mut cleared, mut cursor) = (self.prefix(shelf), 0, 0);
        loop {
            let names;
            (cursor, names) = match key {
                Some(key) => (0, vec![[&*prefix, key].concat()]),
                None => self.scan(&prefix, cursor, STRIDE).await?,
            };
            if !names.is_empty() {
                cleared += self.query::<u64>(redis::cmd("UNLINK").arg(names)).await?;
            }
            if cursor == 0 {
                return Ok(cleared);
            }
        }
    }

    async fn sweep(&self) -> Result<()> {
        Ok(())
    }
}

fn values(stored: Vec<Option<Vec<u8>>>) -> Vec<Option<Bytes>> {
    stored.into_iter().map(|value| value.map(Bytes::from)).collect()
}
