//! One suite for each port. An adapter runs it with one line: `queue_suite!(MyFixture::start().await);`.
//! Every test gets a fresh fixture, whose store is empty.

pub mod blobs;
pub mod queue;
pub mod shelves;
pub mod state;

use bytes::Bytes;
use rowcrew_contract::ids::{Project, RunKey};

/// Makes a test of each function named, which it calls with a fixture.
macro_rules! suite {
    ($fixture:expr; $($module:path: [$($test:ident),* $(,)?])*) => {$($(
        #[tokio::test]
        async fn $test() {
            use $module as suite;
            suite::$test(&$fixture).await;
        }
    )*)*};
}
pub(crate) use suite;

pub fn key(id: &str) -> RunKey {
    RunKey { project: Project { account: "acme".into(), name: "sales".into() }, id: id.into() }
}

/// Runs of the same id in another account and in another project.
pub fn namesakes(run: &RunKey) -> [RunKey; 2] {
    let mut namesakes = [run.clone(), run.clone()];
    namesakes[0].project.account.push('2');
    namesakes[1].project.name.push('2');
    namesakes
}

pub fn bytes(text: &str) -> Bytes {
    Bytes::copy_from_slice(text.as_bytes())
}
