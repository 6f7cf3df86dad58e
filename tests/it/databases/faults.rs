//! Kills around a commit. A trigger holds the transaction at the chosen point for as long as the table `gate` exists.

use rowcrew_servers::{Postgres, Relay};

use super::{Kind, Shop};
use crate::support::{Cluster, Running, numbered, wait_until};

const ROWS: usize = 300;
const LOAD: &str =
    "given: { type: source, path: in.csv }\nput: { type: load, from: given, connection: db, table: paid }";
const SCRIPT: &str = "pay: { type: db_script, connection: db, script: INSERT INTO paid VALUES (1) }";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Commit {
    NotBegun,
    /// The server goes on with it, and nobody hears how it ends.
    UnderWay,
    Done,
}

impl Shop {
    fn gated(kind: Kind, moment: Commit, nodes: &str) -> Self {
        let shop = Self::new(kind);
        shop.sql("CREATE TABLE paid (id INTEGER); CREATE TABLE gate (id INTEGER)");
        let timing = if moment == Commit::NotBegun { "IMMEDIATE" } else { "DEFERRED" };
        shop.sql(&match kind {
            Kind::Postgres => format!(
                "CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                     WHILE EXISTS (SELECT FROM pg_tables WHERE tablename = 'gate') LOOP PERFORM pg_sleep(0.05); END LOOP;
                     RETURN NULL;
                 END $$;
                 CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON paid INITIALLY {timing}
                     FOR EACH ROW WHEN (NEW.id = 1) EXECUTE FUNCTION hold()"
            ),
            _ => "DELIMITER //
                  CREATE TRIGGER hold AFTER INSERT ON paid FOR EACH ROW
                      WHILE NEW.id = 200 AND EXISTS (
                          SELECT 1 FROM information_schema.tables WHERE table_schema = database() AND table_name = 'gate'
                      ) DO DO sleep(0.05); END WHILE//"
                .into(),
        });
        shop.project.write("in.csv", numbered("id", ROWS, |id| id.to_string()));
        shop.write(nodes);
        shop
    }

    fn start_until_held(&self) -> Running {
        let running = self.project.start("run p.yaml");
        let sleepers = match self.kind {
            Kind::Postgres => {
                "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
            }
            _ => "SELECT 1 FROM information_schema.processlist WHERE db = database() AND state = 'User sleep'",
        };
        wait_until("the trigger holds", || !self.sql(sleepers).is_empty());
        running
    }

    fn is_waited_for(&self) -> bool {
        !self
            .sql("SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'")
            .is_empty()
    }

    fn open_gate(&self) {
        self.sql("DROP TABLE IF EXISTS gate");
    }

    fn wait_for_commit(&self) {
        self.open_gate();
        wait_until("the commit has gone through", || self.sql("SELECT count(*) FROM paid") != "0");
    }

    #[track_caller]
    fn assert_paid_once(&self, rows: usize) {
        assert_eq!(self.sql("SELECT count(*), count(DISTINCT id) FROM paid"), format!("{rows}|{rows}"));
    }
}

#[test]
fn rows_land_once_whenever_the_process_is_killed() {
    let moments = [Commit::NotBegun, Commit::UnderWay, Commit::Done];
    for (kind, moment) in
        moments.map(|moment| (Kind::Postgres, moment)).into_iter().chain([(Kind::MariaDb, moments[0])])
    {
        let shop = Shop::gated(kind, moment, LOAD);
        let running = shop.start_until_held();
        if moment == Commit::Done {
            running.signal("STOP");
            shop.wait_for_commit();
        }
        running.kill();
        let resumed = shop.project.start("resume");
        if moment == Commit::UnderWay {
            wait_until("the resume waits for the commit", || shop.is_waited_for());
        }
        shop.open_gate();
        resumed.wait().exits(0);
        shop.assert_paid_once(ROWS);
    }
}

#[test]
fn rows_land_once_whenever_a_worker_is_killed() {
    std::thread::scope(|scope| {
        for moment in [Commit::NotBegun, Commit::UnderWay, Commit::Done] {
            scope.spawn(move || {
                let (mut cluster, mut shop) = (Cluster::new().started(0), Shop::gated(Kind::Postgres, moment, LOAD));
                cluster.set("lease", "3s");
                cluster.start_worker();
                cluster.take_on(&mut shop.project);
                let running = shop.start_until_held();
                if moment == Commit::Done {
                    cluster.workers[0].signal("STOP");
                    shop.wait_for_commit();
                }
                cluster.workers[0].kill();
                cluster.set("lease", "10m");
                cluster.start_worker();
                if moment != Commit::Done {
                    wait_until("the next worker waits for the first one's transaction", || shop.is_waited_for());
                }
                shop.open_gate();
                running.wait().exits(0);
                shop.assert_paid_once(ROWS);
            });
        }
    });
}

#[test]
fn a_script_that_may_have_committed_is_not_run_again() {
    for is_killed in [true, false] {
        let (shop, relay) =
            (Shop::gated(Kind::Postgres, Commit::UnderWay, SCRIPT), Relay::to(Postgres::shared().port()));
        shop.write_with(&format!("url: '{}'", Postgres::shared().url_at(relay.port(), &shop.database)), SCRIPT);
        let running = shop.start_until_held();
        if is_killed {
            running.kill();
        } else {
            assert_eq!(relay.cut(), 1);
            running.wait().exits(1).says("outcome_unknown");
        }
        shop.wait_for_commit();
        shop.project.run("resume").exits(1).says("outcome_unknown");
        shop.project.run("resume --unknown skip").exits(0);
        shop.assert_paid_once(1);
    }
}

#[test]
fn a_script_that_loses_its_connection_before_the_commit_is_run_again() {
    let (shop, relay) = (Shop::gated(Kind::Postgres, Commit::NotBegun, SCRIPT), Relay::to(Postgres::shared().port()));
    shop.write_with(&format!("url: '{}'", Postgres::shared().url_at(relay.port(), &shop.database)), SCRIPT);
    let running = shop.start_until_held();
    assert_eq!(relay.cut(), 1);
    shop.open_gate();
    running.wait().exits(0);
    shop.assert_paid_once(1);
}

#[test]
fn a_resume_goes_on_with_the_rows_that_were_read_however_the_table_has_changed() {
    let shop = Shop::new(Kind::Postgres).with_people();
    shop.run(
        "t: { type: source, connection: db, table: people }
         out: { type: load, from: t, path: out.csv, after: [late] }
         late: { type: db_script, from: t, connection: db, script: DELETE FROM later }",
    )
    .exits(1);
    shop.sql("CREATE TABLE later (id INTEGER); DELETE FROM people");
    shop.project.run("resume").exits(0);
    assert_eq!(shop.project.read("out.csv"), "id,name\n1,Al\n2,Bo\n");
}
