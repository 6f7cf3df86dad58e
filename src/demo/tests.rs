use std::collections::BTreeSet;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::*;

const URL: &str = "http://127.0.0.1:8080";

async fn get(url: &str, path: &str) -> (u16, String) {
    let mut stream = TcpStream::connect(url.strip_prefix("http://").unwrap()).await.unwrap();
    let request = format!("GET {path} HTTP/1.1\r\nHost: demo\r\nConnection: close\r\n\r\n");
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    (head.split(' ').nth(1).unwrap().parse().unwrap(), body.to_owned())
}

#[tokio::test]
async fn a_customer_always_gets_the_same_score_with_a_limit_in_cents() {
    let (one, other) = (serve().await.unwrap(), serve().await.unwrap());
    let mut bands = BTreeSet::new();
    for id in customers::IDS.step_by(801).chain([*customers::IDS.end()]) {
        let path = format!("/score/{id}");
        let (status, body) = get(one.url(), &path).await;
        assert_eq!((200, body.clone()), get(other.url(), &path).await);
        let answer: serde_json::Value = serde_json::from_str(&body).unwrap();
        assert_eq!(status, 200);
        assert!((300..=850).contains(&answer["score"].as_u64().unwrap()), "{body}");
        assert!(answer["limit"].is_number() && body.rsplit_once('.').unwrap().1.len() == "00}".len(), "{body}");
        bands.insert(answer["band"].as_str().unwrap().to_owned());
    }
    assert_eq!(Vec::from_iter(bands), ["A", "B", "C", "D", "E"]);
}

#[tokio::test]
async fn an_unknown_id_is_not_found() {
    let api = serve().await.unwrap();
    for path in ["/score/100000", "/score/140001", "/score/-1", "/score/otter", "/score/99999999999999999999", "/"] {
        assert_eq!(get(api.url(), path).await.0, 404, "{path}");
    }
}

#[tokio::test]
async fn dropping_the_api_closes_its_connections() {
    let api = serve().await.unwrap();
    let mut stream = TcpStream::connect(api.url().strip_prefix("http://").unwrap()).await.unwrap();
    stream.write_all(b"GET /score/100001 HTTP/1.1\r\nHost: demo\r\n\r\n").await.unwrap();
    stream.read_u8().await.unwrap();
    drop(api);
    let closed = tokio::time::timeout(Duration::from_secs(30), stream.read_to_end(&mut Vec::new())).await;
    assert!(closed.is_ok());
}

#[test]
fn the_folder_gets_the_pipeline_and_the_same_customers_every_time() {
    let root = tempfile::tempdir().unwrap();
    let nested = root.path().join("a/b");
    assert_eq!(write(Some(root.path()), URL).unwrap(), root.path().join("pipeline.yaml"));
    let pipeline = fs::read_to_string(write(Some(&nested), URL).unwrap()).unwrap();
    assert!(pipeline.contains(r#"api: { default: "http://127.0.0.1:8080" }"#));

    let customers = fs::read_to_string(nested.join("customers.csv")).unwrap();
    assert!(customers == fs::read_to_string(root.path().join("customers.csv")).unwrap());
    let rows: Vec<Vec<&str>> = customers.lines().skip(1).map(|line| line.split(',').collect()).collect();
    assert_eq!(rows.iter().map(|row| row[0]).collect::<BTreeSet<_>>().len(), 40_000);
    assert!(rows.iter().all(|row| row.len() == 5 && row[2].len() == 5 && row[3].len() == "2024-01-31".len()));
    assert!(rows.iter().all(|row| row[4].split_once('.').unwrap().1.len() == 2));
    assert!(rows[..10].iter().any(|row| row[2].starts_with('0')));
}

#[test]
fn nothing_is_overwritten() {
    let root = tempfile::tempdir().unwrap();
    let file = root.path().join("customers.csv");
    fs::write(&file, "mine").unwrap();
    for dir in [root.path(), &file, Path::new("")] {
        assert_eq!(write(Some(dir), URL).unwrap_err().code, Code::Usage, "{dir:?}");
    }
    assert_eq!((fs::read_to_string(&file).unwrap().as_str(), fs::read_dir(root.path()).unwrap().count()), ("mine", 1));
}

#[test]
fn a_taken_name_gets_the_next_free_number() {
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join("demo-3"), "").unwrap();
    for expected in ["demo", "demo-2", "demo-4"] {
        assert_eq!(fresh_folder(&root.path().join("demo")).unwrap(), root.path().join(expected));
    }
}
