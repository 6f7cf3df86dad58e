//! The ports of a cluster: RabbitMQ, Redis, and a shared folder or S3.

use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt};

use rowcrew_contract::error::excerpt;
use rowcrew_contract::ports::Ports;
use rowcrew_contract::{Code, Error, Result};

use crate::amqp::Amqp;
use crate::blobs::shared::{self, S3Options};
use crate::cache::CacheSettings;
use crate::redis::{self, RedisShelves};

/// How long a service may be away before the calls that wait for it fail.
const OUTAGE: Duration = Duration::from_secs(300);
const LONGEST_NAME: usize = 64;

#[derive(Clone)]
pub struct ClusterSettings {
    pub amqp_url: String,
    pub redis_url: String,
    pub blob_url: String,
    /// Prefixes the cluster's queues and keys.
    pub name: String,
    pub allow_volatile_state: bool,
    pub s3_ambient_credentials: bool,
    pub cache: CacheSettings,
}

/// Fails within seconds, naming the setting, unless all three services can be used.
pub async fn cluster(settings: &ClusterSettings) -> Result<Ports> {
    let ClusterSettings { amqp_url, redis_url, blob_url, name, .. } = settings;
    check_name(name)?;
    let variables = env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let s3 = S3Options {
        variables: variables.collect(),
        ambient_credentials: settings.s3_ambient_credentials,
        outage: OUTAGE,
    };
    let (queue, state, blobs) = tokio::join!(
        Amqp::connect(amqp_url, name, OUTAGE),
        redis::connect(
            redis_url,
            name,
            redis::Options { allow_volatile: settings.allow_volatile_state, outage: OUTAGE }
        ),
        shared::open(blob_url, &s3),
    );
    let tokens = Arc::new(RedisShelves::in_state(redis_url, name, OUTAGE)?);
    let shelves = settings.cache.apart()?.unwrap_or_else(|| tokens.clone());
    Ok(Ports { queue: Arc::new(queue?), state: state?, blobs: Arc::new(blobs?), shelves, tokens })
}

fn check_name(name: &str) -> Result<()> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    // RabbitMQ keeps the names that start with `amq.` for itself.
    if is_plain && (1..=LONGEST_NAME).contains(&name.len()) && name != "amq" {
        return Ok(());
    }
    Err(Error::new(Code::Usage, format!("ROWCREW_CLUSTER cannot be {}", excerpt(name)))
        .mend(format!("use 1 to {LONGEST_NAME} letters, digits, `-` and `_`, other than `amq`")))
}

impl fmt::Debug for ClusterSettings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("ClusterSettings")
            .field("amqp_url", &without_secrets(&self.amqp_url))
            .field("redis_url", &without_secrets(&self.redis_url))
            .field("blob_url", &without_secrets(&self.blob_url))
            .field("name", &self.name)
            .field("allow_volatile_state", &self.allow_volatile_state)
            .field("s3_ambient_credentials", &self.s3_ambient_credentials)
            .field("cache", &self.cache)
            .finish()
    }
}

/// What lies between the login and the query. It goes by the text, as a URL that does not parse has a password too.
fn without_secrets(url: &str) -> &str {
    let start = url.rfind('@').map_or(0, |at| at + 1);
    url.get(start..url.find('?').unwrap_or(url.len())).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use rowcrew_servers::{RabbitMq, Redis, free_port};

    use super::*;

    #[tokio::test]
    async fn a_cluster_connects_or_names_the_setting_at_fault() {
        let (redis, folder, closed) = (Redis::start(), tempfile::tempdir().unwrap(), free_port());
        let good = ClusterSettings {
            amqp_url: RabbitMq::shared().url(),
            redis_url: redis.url(),
            blob_url: format!("file://{}", folder.path().display()),
            name: "My_cluster-1".into(),
            allow_volatile_state: false,
            s3_ambient_credentials: false,
            cache: CacheSettings::default(),
        };
        assert_eq!(cluster(&good).await.unwrap().queue.workers().await, Ok(0));
        let named = |name: &str| (ClusterSettings { name: name.into(), ..good.clone() }, "ROWCREW_CLUSTER");
        let cases = [
            (ClusterSettings { amqp_url: format!("amqp://a:hunter2@127.0.0.1:{closed}"), ..good.clone() }, "AMQP_URL"),
            (
                ClusterSettings { redis_url: format!("redis://:hunter2@127.0.0.1:{closed}"), ..good.clone() },
                "REDIS_URL",
            ),
            (ClusterSettings { blob_url: "file:///blobs?key=a@hunter2".into(), ..good.clone() }, "BLOB_URL"),
            named(""),
            named("a.b"),
            named("amq"),
            named(&"a".repeat(65)),
        ];
        for (settings, expected) in cases {
            let error = cluster(&settings).await.err().expect(expected).to_string();
            assert!(error.contains(expected), "{error}");
            assert!(!format!("{error} {settings:?}").contains("hunter2"), "{error} {settings:?}");
        }
    }
}
