use std::time::Duration;

use rowcrew_servers::{Relay, S3, free_port};

use super::shared::S3Options;
use super::*;
use crate::conformance::blobs::{Fixture, blobs_suite};

impl Fixture for tempfile::TempDir {
    async fn client(&self) -> Arc<dyn Blobs> {
        Arc::new(ObjectBlobs::local(self.path()).unwrap())
    }
}

impl Fixture for Arc<InMemory> {
    async fn client(&self) -> Arc<dyn Blobs> {
        Arc::new(ObjectBlobs::new(self.clone(), Place::StateFolder("memory".into())))
    }
}

mod in_a_folder {
    super::blobs_suite!(tempfile::tempdir().unwrap());
}

mod in_memory {
    super::blobs_suite!(super::Arc::new(super::InMemory::new()));
}

#[tokio::test]
async fn removing_a_run_takes_what_a_killed_put_left() {
    let (folder, run) = (tempfile::tempdir().unwrap(), crate::conformance::key("r"));
    let (blobs, place) = (folder.client().await, folder.path().join(run.to_string()));
    blobs.put(&run, "a", "whole".into()).await.unwrap();
    std::fs::write(place.join("b#1"), "half").unwrap();
    blobs.remove_run(&run).await.unwrap();
    assert!(!place.exists());
}

struct Shared {
    url: String,
    options: S3Options,
}

impl Shared {
    /// A prefix of its own in the test server's bucket, with some variables changed.
    fn bucket(changes: &[(&str, &str)]) -> Self {
        let mut variables = S3::shared().variables().map(|(name, value)| (name.to_owned(), value)).to_vec();
        for (name, value) in changes {
            variables.iter_mut().find(|(known, _)| known == name).unwrap().1 = (*value).into();
        }
        let options = S3Options { variables, ambient_credentials: false, outage: Duration::from_secs(60) };
        Self { url: format!("{}/a b/{}", S3::shared().url(), uuid::Uuid::new_v4()), options }
    }

    fn at(url: &str) -> Self {
        Self { url: url.into(), ..Self::bucket(&[]) }
    }
}

impl Fixture for Shared {
    async fn client(&self) -> Arc<dyn Blobs> {
        Arc::new(shared::open(&self.url, &self.options).await.unwrap())
    }
}

mod in_a_bucket {
    super::blobs_suite!(super::Shared::bucket(&[]));
}

#[tokio::test]
async fn a_file_url_names_a_folder() {
    let (folder, run) = (tempfile::tempdir().unwrap(), crate::conformance::key("r"));
    std::fs::create_dir(folder.path().join("a b")).unwrap();
    let blobs = Shared::at(&format!("file://{}/a%20b", folder.path().display())).client().await;
    blobs.put(&run, "name", "whole".into()).await.unwrap();
    assert_eq!(std::fs::read(folder.path().join(format!("a b/{run}/name"))).unwrap(), b"whole");
}

#[tokio::test]
async fn a_bucket_that_is_away_only_pauses() {
    let (relay, run) = (Relay::to(S3::shared().port()), crate::conformance::key("r"));
    let blobs = Shared::bucket(&[("AWS_ENDPOINT_URL", &format!("http://127.0.0.1:{}", relay.port()))]).client().await;
    relay.block();
    let mut put = std::pin::pin!(blobs.put(&run, "name", "whole".into()));
    assert!(tokio::time::timeout(Duration::from_secs(2), &mut put).await.is_err());
    relay.mend();
    put.await.unwrap();
    assert_eq!(blobs.get(&run, "name").await.unwrap(), "whole");
}

#[tokio::test]
async fn a_store_that_cannot_be_used_is_named_without_its_keys() {
    let (folder, closed) = (tempfile::tempdir().unwrap(), format!("http://127.0.0.1:{}", free_port()));
    let cases = [
        (Shared::at(&format!("file://{}/unmounted", folder.path().display())), "unmounted`"),
        (Shared::at("file://blobs"), "not absolute"),
        (Shared::at("/blobs"), "write it as file:///FOLDER"),
        (Shared::at("gs://blobs"), "neither file:// nor s3://"),
        (Shared::at("s3://key:hunter2@blobs"), "it has a user"),
        (Shared::at("s3:///blobs"), "bucket's name"),
        (Shared::at("s3://blobs/a//b"), "prefix"),
        (Shared::bucket(&[("AWS_SECRET_ACCESS_KEY", "hunter2")]), "it answered SignatureDoesNotMatch"),
        (Shared::bucket(&[("AWS_SECRET_ACCESS_KEY", "")]), "ROWCREW_S3_AMBIENT_CREDENTIALS=true"),
        (Shared::bucket(&[("AWS_ACCESS_KEY_ID", "hunter2\n")]), "AWS_ACCESS_KEY_ID holds"),
        (Shared::bucket(&[("AWS_ENDPOINT_URL", &closed)]), &closed),
        (Shared::bucket(&[("AWS_ENDPOINT_URL", &closed.replace("//", "//a:hunter2@"))]), "AWS_ENDPOINT_URL is not"),
    ];
    for (Shared { url, options }, expected) in cases {
        let error = shared::open(&url, &options).await.err().expect(expected).to_string();
        assert!(error.contains(expected) && !error.contains("hunter2"), "{url}: {error}");
    }
}

#[tokio::test]
async fn ranges_come_whole_and_in_the_order_asked() {
    let (folder, run) = (tempfile::tempdir().unwrap(), crate::conformance::key("r"));
    for blobs in [folder.client().await, Shared::bucket(&[]).client().await] {
        blobs.put(&run, "a", "0123456789".into()).await.unwrap();
        blobs.put(&run, "b", "abc".into()).await.unwrap();
        let ranges = [("b".into(), 1..3), ("a".into(), 10..10), ("a".into(), 2..5)];
        assert_eq!(blobs.get_ranges(&run, &ranges).await.unwrap(), ["bc", "", "234"]);
        let backwards = std::ops::Range { start: 2, end: 1 };
        for beyond in [("b".into(), 1..4), ("b".into(), 1..1 << 60), ("b".into(), backwards), ("c".into(), 0..1)] {
            assert_eq!(blobs.get_ranges(&run, &[beyond]).await.unwrap_err().code, Code::CorruptState);
        }
    }
}
