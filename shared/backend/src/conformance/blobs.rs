//! What every adapter of [`Blobs`] does.

use std::sync::Arc;

use bytes::Bytes;
use rowcrew_contract::Code;
use rowcrew_contract::ports::Blobs;

use super::{bytes, key, namesakes};

pub trait Fixture {
    /// Another client of the same store.
    async fn client(&self) -> Arc<dyn Blobs>;
}

macro_rules! blobs_suite {
    ($fixture:expr) => {
        $crate::conformance::suite! { $fixture; $crate::conformance::blobs: [
            a_blob_comes_back_whole_to_any_client,
            a_missing_blob_is_corrupt_state,
            removing_a_run_leaves_all_others,
            no_name_leads_out_of_its_run,
        ]}
    };
}
pub(crate) use blobs_suite;

pub async fn a_blob_comes_back_whole_to_any_client(fixture: &impl Fixture) {
    let (writer, reader, run) = (fixture.client().await, fixture.client().await, key("r"));
    for (name, size) in [("empty", 0), ("small", 1), ("large", 6 << 20)] {
        let blob = Bytes::from((0..=250).collect::<Vec<u8>>().repeat(size / 251 + 1)).slice(..size);
        for _repeat in 0..2 {
            writer.put(&run, name, blob.clone()).await.unwrap();
            assert!(reader.get(&run, name).await.unwrap() == blob, "{name}");
        }
    }
}

pub async fn a_missing_blob_is_corrupt_state(fixture: &impl Fixture) {
    let error = fixture.client().await.get(&key("r"), "absent").await.unwrap_err();
    assert_eq!(error.code, Code::CorruptState);
    assert!(error.cause.contains("absent"), "{error}");
}

pub async fn removing_a_run_leaves_all_others(fixture: &impl Fixture) {
    let (blobs, run) = (fixture.client().await, key("r"));
    let others = [&namesakes(&run)[..], &[key("r2")]].concat();
    for run in others.iter().chain([&run]) {
        blobs.put(run, "a", bytes(&run.to_string())).await.unwrap();
    }
    for _repeat in 0..2 {
        blobs.remove_run(&run).await.unwrap();
        assert_eq!(blobs.get(&run, "a").await.unwrap_err().code, Code::CorruptState);
    }
    for run in &others {
        assert_eq!(blobs.get(run, "a").await.unwrap(), run.to_string());
    }
}

pub async fn no_name_leads_out_of_its_run(fixture: &impl Fixture) {
    let (blobs, run) = (fixture.client().await, key("r"));
    let names = ["../other/a", "..", "a", "a/b", "a%2Fb", "a#1", "größe ü"];
    for name in names {
        blobs.put(&run, name, bytes(name)).await.unwrap();
    }
    blobs.remove_run(&key("..")).await.unwrap();
    for name in names {
        assert_eq!(blobs.get(&run, name).await.unwrap(), name);
    }
    assert!(blobs.get(&key("other"), "a").await.is_err());
}
