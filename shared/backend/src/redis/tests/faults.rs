use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use futures::future::join_all;
use rowcrew_contract::Code;
use rowcrew_servers::Relay;
use tokio::time::sleep;

use super::*;

#[tokio::test]
async fn every_step_acts_once_through_cut_connections() {
    let server = Server::start();
    let relay = Relay::to(server.port());
    let holder = connect(&server.url_at(relay.port()), "test", OPTIONS).await.unwrap();
    work_through_faults(holder, 40, move || relay.cut() > 0).await;
}

#[tokio::test]
async fn every_step_acts_once_through_restarts() {
    let mut server = Server::start();
    let holder = server.holder().await;
    let restart = move || {
        server.restart();
        std::thread::sleep(Duration::from_millis(300));
        true
    };
    work_through_faults(holder, 4, restart).await;
}

/// Takes whole runs through their steps, eight at a time, until the fault has struck that many `times`.
async fn work_through_faults(holder: Holder, times: u32, mut fault: impl FnMut() -> bool + Send + 'static) {
    let over = Arc::new(AtomicBool::new(false));
    let faults = std::thread::spawn({
        let over = over.clone();
        move || {
            for _ in 0..times {
                while !fault() {
                    std::thread::sleep(Duration::from_millis(20));
                }
            }
            over.store(true, SeqCst);
            // It may own the server.
            fault
        }
    });
    let lane = async |lane: u32| {
        for round in (0..).take_while(|_| !over.load(SeqCst)) {
            work(&holder, &format!("{lane}-{round}")).await;
        }
    };
    join_all((0..8).map(lane)).await;
    drop(faults.join().unwrap());
}

async fn work(holder: &Holder, id: &str) {
    let (key, texts) = (key(id), ["a", "b", "c"]);
    let page = page(&attempt(&key, 0, 1), "a", "b");
    assert_eq!(holder.begin(&run(&key, 1), &launch(1, &[]), false, Duration::ZERO).await.unwrap(), 1);
    assert_eq!(holder.take_over(&key, TERM).await.unwrap(), Some(2));
    assert_eq!(holder.claim(&page.attempt, TERM).await.unwrap(), Hold::Held(None));
    for text in texts {
        assert!(holder.spend(&key, "pay", 1, Some(3)).await.unwrap());
        assert!(holder.append(&page, segment(text, Safety::Fenced)).await.unwrap());
        assert!(holder.commit(&key, 2, Commit { log: vec![line(text)], ..Commit::default() }).await.unwrap());
    }
    assert!(!holder.spend(&key, "pay", 1, Some(3)).await.unwrap());
    assert_eq!(holder.pages(&key, "pay", None).await.unwrap()[0].segments, texts.map(inline));
    assert_eq!(holder.log(&key, 0).await.unwrap(), texts.map(line));
    end(holder, &key, 2, Status::Succeeded).await;
}

#[tokio::test]
async fn a_late_copy_of_a_step_does_nothing() {
    let server = Server::start();
    let holder = step::Holder::new(Link::open(&server.url(), TERM).await.unwrap(), "test");
    let count = Script::new(concat!(
        include_str!("../common.lua"),
        "number = take_number() or number return once(function() return redis.call('INCR', 'count') end)"
    ));
    let send = async |as_number: Option<u32>| holder.step(&count, "").with_optional(as_number).send::<u32>().await;
    assert_eq!((send(None).await, send(Some(1)).await), (Ok(1), Ok(1)));
    assert_eq!(send(None).await, Ok(2));
    assert!(send(Some(1)).await.unwrap_err().cause.contains("nobody waits"));
    assert_eq!(command::<u32>(&server, "GET count"), 2);
}

#[tokio::test]
async fn what_was_live_gets_a_full_term_after_an_outage() {
    let (mut server, key, term) = (Server::start(), key("r"), Duration::from_secs(3));
    let (holder, watcher) = (server.holder().await, server.holder().await);
    let [live, lapsed] = [0, 1].map(|start| attempt(&key, start, 1));
    holder.begin(&run(&key, 1), &launch(1, &[]), false, term).await.unwrap();
    holder.claim(&live, term).await.unwrap();
    holder.claim(&lapsed, Duration::from_millis(100)).await.unwrap();
    holder.ask(&key, 1, Digest(1), term).await.unwrap();
    sleep(term / 2).await;
    Server::kill(&mut server);
    sleep(term).await;
    server.restart();

    for wait in [Duration::ZERO, term * 2 / 3] {
        sleep(wait).await;
        assert_eq!(watcher.lease(&live).await.unwrap(), Lease::Held);
        assert_eq!(watcher.lease(&lapsed).await.unwrap(), Lease::Lapsed);
        assert_eq!(watcher.orphans().await.unwrap(), []);
        assert_eq!(watcher.ask(&key, 1, Digest(1), term).await.unwrap(), Asked::Busy);
    }
    sleep(term / 2).await;
    assert_eq!(watcher.lease(&live).await.unwrap(), Lease::Lapsed);
    assert_eq!(watcher.orphans().await.unwrap(), [key]);
}

#[tokio::test]
async fn a_store_that_is_loading_is_waited_for() {
    let slowly = ["--key-load-delay", "2000", "--loading-process-events-interval-bytes", "1024"];
    let mut server = Server::with(&slowly);
    let (holder, url) = (server.holder().await, server.url());
    begin(&holder, &key("r"), 1).await;
    command::<()>(&server, &format!("MSET{}", (0..500).map(|n| format!(" filler{n} {n}")).collect::<String>()));
    command::<()>(&server, "BGREWRITEAOF");
    while command::<String>(&server, "INFO persistence").contains("aof_rewrite_in_progress:1") {
        sleep(Duration::from_millis(20)).await;
    }
    Server::kill(&mut server);
    let restart = tokio::task::spawn_blocking(move || {
        server.restart();
        server
    });
    let ping = || redis::cmd("PING").exec(&mut redis::Client::open(url.as_str())?.get_connection()?);
    while ping().unwrap_err().code() != Some("LOADING") {
        sleep(Duration::from_millis(5)).await;
    }
    let key = key("r");
    let (read, joined) = tokio::join!(holder.run(&key), connect(&url, "test", OPTIONS));
    assert!(read.unwrap().is_some() && joined.is_ok());
    restart.await.unwrap();
}

#[tokio::test]
async fn a_long_outage_is_an_error_and_a_lost_run_sends_nothing() {
    let (mut server, key) = (Server::volatile(), key("r"));
    let options = Options { allow_volatile: true, outage: Duration::from_millis(500) };
    let (holder, page) = (connect(&server.url(), "test", options).await.unwrap(), page(&attempt(&key, 0, 1), "a", "b"));
    let epoch = begin(&holder, &key, 1).await;
    holder.claim(&page.attempt, TERM).await.unwrap();
    Server::kill(&mut server);
    let error = holder.run(&key).await.unwrap_err();
    assert_eq!(error.code, Code::StateUnavailable);
    assert!(error.cause.contains(&format!("127.0.0.1:{}", server.port())), "{error}");

    server.restart();
    assert!(!holder.append(&page, segment("intent", Safety::Fenced)).await.unwrap());
    assert!(!holder.spend(&key, "pay", 1, None).await.unwrap());
    assert_eq!(holder.claim(&attempt(&key, 1, 1), TERM).await.unwrap(), Hold::Refused);
    assert_eq!(holder.renew(&[page.attempt], TERM).await.unwrap(), [Hold::Refused]);
    assert_eq!(holder.renew_run(&key, epoch, TERM).await.unwrap(), Driving::Lost);
}
