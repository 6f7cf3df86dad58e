//! Opens the store that a cluster's machines share: a folder, or a bucket of S3.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::prefix::PrefixStore;
use object_store::{BackoffConfig, RetryConfig};
use rowcrew_contract::ids::{Project, RunKey};
use rowcrew_contract::ports::Blobs;
use rowcrew_contract::{Code, Error, Result};
use url::Url;

use super::{ObjectBlobs, Place};

const CHECKING: Duration = Duration::from_secs(30);

pub struct S3Options {
    /// The environment. Only its `AWS_` variables are read.
    pub variables: Vec<(String, String)>,
    /// Whether the machine's own role may stand in for keys, which asks the cloud's metadata address.
    pub ambient_credentials: bool,
    /// How long a request is retried, once the store has been seen to work.
    pub outage: Duration,
}

pub async fn open(url: &str, options: &S3Options) -> Result<ObjectBlobs> {
    let url = Url::parse(url).map_err(|error| invalid_url(&error.to_string()))?;
    if url.query().or(url.fragment()).or(url.password()).is_some() || !url.username().is_empty() {
        return Err(invalid_url("it has a user, a `?` or a `#`"));
    }
    match url.scheme() {
        "file" => {
            let folder = url.to_file_path().map_err(|()| invalid_url("its path is not absolute"))?;
            // It is not made here: a missing mount would give each machine a folder of its own.
            let blobs = ObjectBlobs::in_folder(&folder, Place::SharedFolder(folder.clone()))?;
            check(&blobs).await?;
            Ok(blobs)
        }
        "s3" => {
            crate::tls::install_provider();
            check(&bucket(&url, options, Duration::from_secs(1))?).await?;
            bucket(&url, options, options.outage)
        }
        _ => Err(invalid_url("it starts with neither file:// nor s3://")),
    }
}

/// Does all that a run does. No account's name starts with a dot.
async fn check(blobs: &ObjectBlobs) -> Result<()> {
    let run = RunKey::fresh(Project { account: ".rowcrew".into(), name: "check".into() });
    let work = async {
        blobs.put(&run, "check", Bytes::from_static(b"check")).await?;
        blobs.get(&run, "check").await?;
        blobs.remove_run(&run).await
    };
    let checked = tokio::time::timeout(CHECKING, work).await;
    checked.map_err(|_| blobs.place.unavailable(format!("no answer in {CHECKING:?}")))?
}

fn bucket(url: &Url, options: &S3Options, outage: Duration) -> Result<ObjectBlobs> {
    let is_name = |name: &&str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    let name = url.host_str().filter(is_name).filter(|_| url.port().is_none());
    let name = name.ok_or_else(|| invalid_url("it does not start with a bucket's name"))?;
    let prefix = object_store::path::Path::from_url_path(url.path());
    let prefix = prefix.map_err(|_| invalid_url("its prefix has an empty or unusable part"))?;

    let mut builder = configured(options)?.with_bucket_name(name);
    let mut place = format!("`{url}`");
    if let Some(endpoint) = builder.get_config_value(&Key::S3Endpoint).or(builder.get_config_value(&Key::Endpoint)) {
        let is_plain = |url: &Url| matches!(url.scheme(), "http" | "https") && !endpoint.contains(['@', '?', '#']);
        let endpoint = Url::parse(&endpoint).ok().filter(is_plain).ok_or_else(|| {
            Error::new(Code::Usage, "AWS_ENDPOINT_URL is not the URL of a server").mend("write it as https://HOST:PORT")
        })?;
        builder = builder.with_config(Key::S3Endpoint, endpoint.as_str().trim_end_matches('/'));
        builder = builder.with_allow_http(endpoint.scheme() == "http");
        place += &format!(" at {endpoint}");
    }
    let backoff = BackoffConfig { max_backoff: Duration::from_secs(2), ..Default::default() };
    let place = Place::Bucket(place);
    let store = builder.with_retry(RetryConfig { backoff, max_retries: usize::MAX, retry_timeout: outage }).build();
    let store = store.map_err(|error| place.failed(&error))?;
    Ok(ObjectBlobs::new(Arc::new(PrefixStore::new(store, prefix)), place))
}

fn configured(options: &S3Options) -> Result<AmazonS3Builder> {
    let mut builder = AmazonS3Builder::new();
    for (name, value) in options.variables.iter().filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty())
    {
        let Ok(key) = name.to_ascii_lowercase().parse() else { continue };
        let is_sent = matches!(key, Key::AccessKeyId | Key::Token | Key::Region | Key::DefaultRegion);
        if is_sent && !value.bytes().all(|byte| byte.is_ascii_graphic()) {
            let cause = format!("{name} holds a space, a line break or another character that S3 does not take");
            return Err(Error::new(Code::Usage, cause).mend("remove it"));
        }
        builder = builder.with_config(key, value);
    }
    let has_keys = [Key::AccessKeyId, Key::SecretAccessKey].iter().all(|key| builder.get_config_value(key).is_some());
    if !has_keys && !options.ambient_credentials {
        return Err(Error::new(Code::Usage, "ROWCREW_BLOB_URL names a bucket, and there are no keys for it").mend(
            "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, \
             or ROWCREW_S3_AMBIENT_CREDENTIALS=true to use the role of this machine or pod",
        ));
    }
    Ok(builder)
}

fn invalid_url(cause: &str) -> Error {
    Error::new(Code::Usage, format!("ROWCREW_BLOB_URL is not the URL of a folder or a bucket: {cause}"))
        .mend("write it as file:///FOLDER or s3://BUCKET/PREFIX")
}
