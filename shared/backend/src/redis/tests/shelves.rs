use std::time::Instant;

use rowcrew_contract::Code;
use rowcrew_contract::ports::Shelves;

use super::*;
use crate::conformance::bytes;
use crate::conformance::shelves::{Fixture, keys, shelf, shelves_suite, stock};

impl Fixture for Server {
    async fn shelves(&self) -> Arc<dyn Shelves> {
        Arc::new(RedisShelves::in_state(&self.url(), "test", TERM).unwrap())
    }

    fn stored(&self) -> usize {
        command(self, "DBSIZE")
    }
}

shelves_suite!(Server::start());

#[tokio::test]
async fn a_cache_of_its_own_fails_at_once_while_it_is_away_and_then_goes_on() {
    let (mut server, shelf) = (Server::with_password("hunter2"), shelf("a"));
    let shelves = RedisShelves::apart(&server.url(), "test", Duration::from_hours(1)).unwrap();
    shelves.put(&shelf, vec![stock("k", "v")], None).await.unwrap();
    server.restart();
    assert_eq!(shelves.get(&shelf, keys(&["k"])).await, Ok(vec![Some(bytes("v"))]));

    server.kill();
    let error = shelves.get(&shelf, keys(&["k"])).await.unwrap_err();
    assert!(error.code == Code::CacheUnavailable && error.cause.contains("ROWCREW_CACHE_URL"), "{error}");
    assert!(!error.explanation().contains("hunter2"), "{error}");
    server.restart();
    assert_eq!(shelves.put(&shelf, vec![stock("k", "w")], None).await, Ok(vec![Some(bytes("v"))]));
}

#[tokio::test]
async fn a_full_or_silent_cache_is_unavailable() {
    let (server, shelf, timeout) = (Server::start(), shelf("a"), Duration::from_millis(700));
    command::<()>(&server, "CONFIG SET maxmemory 1");
    let error = server.shelves().await.put(&shelf, vec![stock("k", "v")], None).await.unwrap_err();
    assert!(error.code == Code::CacheUnavailable && error.explanation().contains("maxmemory"), "{error}");

    command::<()>(&server, "CLIENT PAUSE 60000");
    let (shelves, began) = (RedisShelves::apart(&server.url(), "test", timeout).unwrap(), Instant::now());
    let error = shelves.get(&shelf, keys(&["k"])).await.unwrap_err();
    assert!(error.code == Code::CacheUnavailable && error.cause.contains("no answer in 700ms"), "{error}");
    assert!(began.elapsed() >= timeout);
}
