//! The examples that need a database.

use std::path::Path;

use super::{Kind, Shop};
use crate::support::{Api, Cluster, Reply};

fn example(name: &str, kind: Kind) -> Shop {
    let shop = Shop::new(kind);
    shop.project.copy_from(&Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name));
    shop
}

#[test]
fn score_table_pays_only_for_new_customers() {
    for cluster in [None, Some(Cluster::shared())] {
        let mut shop = example("score-table", Kind::Postgres);
        cluster.inspect(|cluster| cluster.take_on(&mut shop.project));
        shop.sql(&shop.project.read("setup.sql"));
        let api = Api::start(|_| Reply {
            status: 200,
            body: br#"{"score": 700, "limit": 2500.50}"#.into(),
            ..Reply::default()
        });
        let run = format!("run pipeline.yaml --param api={} --param database={}", api.url, shop.url());
        shop.project.run(&run).exits(0);
        shop.sql("INSERT INTO customers VALUES (100004, 'Omar Aziz')");
        shop.project.run(&run).exits(0);
        assert_eq!((shop.sql("SELECT count(*), sum(credit_limit) FROM scores"), api.calls()), ("4|10002.00".into(), 4));
    }
}

#[test]
fn cache_script_asks_the_database_only_once() {
    let shop = example("cache-script", Kind::Sqlite);
    shop.project.run("run setup.yaml").exits(0);
    for _ in 0..2 {
        shop.project.run("run pipeline.yaml").exits(0);
        assert_eq!(shop.project.read("out/orders.csv"), "order,sku,price\n1,A-1,9.90\n2,B-2,4.00\n3,A-1,9.90\n");
        shop.sql("DELETE FROM prices");
    }
}
