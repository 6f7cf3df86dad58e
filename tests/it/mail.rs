//! The `notification` node against a real mail server.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rowcrew_servers::{Mail, Sftp, Tls};
use serde_json::{Value, json};

use crate::support::{Cluster, Ended, Project, numbered, wait_until};

struct Post {
    server: Mail,
    project: Project,
    connection: String,
}

impl Post {
    fn new(tls: Tls) -> Self {
        let (server, project) = (Mail::start(tls), Project::new());
        project.write("ca.pem", std::fs::read(server.ca_file()).unwrap());
        let login = format!("ca_file: ca.pem, username: {}, password: {}", Mail::USER, Mail::PASSWORD);
        let settings = match tls {
            Tls::None => "tls: none".into(),
            Tls::Starttls => login,
            Tls::Implicit => format!("tls: implicit, {login}"),
        };
        let connection = format!("host: '127.0.0.1:{}', retries: 0, {settings}", server.port());
        Self { server, project, connection }
    }

    /// Each line is a node, and `MAIL` stands for the start of a notification's settings.
    fn write(&self, nodes: &[&str]) {
        let connection = format!("{{ type: smtp, from: Reports <reports@example.com>, {} }}", self.connection);
        let nodes = nodes.join("\n  ").replace("MAIL", "type: notification, connection: post");
        self.project.write("job.yaml", format!("name: job\nconnections:\n  post: {connection}\nnodes:\n  {nodes}\n"));
    }

    fn run(&self, nodes: &[&str], flags: &str) -> Ended {
        self.write(nodes);
        self.project.run(&format!("run job.yaml {flags}"))
    }

    fn get(&self, path: &str) -> Value {
        serde_json::from_slice(&self.server.get(path)).unwrap()
    }

    /// In order of subject.
    fn mails(&self) -> Vec<Value> {
        let listed = self.get("messages?limit=1000");
        let ids = listed["messages"].as_array().unwrap().iter().map(|mail| mail["ID"].as_str().unwrap());
        let mut mails: Vec<Value> = ids.map(|id| self.get(&format!("message/{id}"))).collect();
        mails.sort_by_key(|mail| mail["Subject"].to_string());
        mails
    }

    fn subjects(&self) -> Vec<String> {
        self.mails().iter().map(|mail| mail["Subject"].as_str().unwrap().to_owned()).collect()
    }

    fn attachment(&self, mail: &Value) -> (String, Vec<u8>) {
        let (id, file) = (mail["ID"].as_str().unwrap(), &mail["Attachments"][0]);
        let bytes = self.server.get(&format!("message/{id}/part/{}", file["PartID"].as_str().unwrap()));
        (file["FileName"].as_str().unwrap().to_owned(), bytes)
    }
}

const ROWS: &str = "rows: { type: source, path: in.csv }";
const TELL: &str = "tell: { MAIL, from: rows, to: a@example.com, subject: hello }";

#[test]
fn one_mail_carries_all_rows_however_they_were_cut_and_none_is_sent_for_none() {
    let mut post = Post::new(Tls::Starttls);
    let rows = numbered("id,name", 40, |id| format!("{id},Zoë {id}"));
    let tell = "tell: { MAIL, from: rows, to: 'a@example.com; Bo <b@example.com>', bcc: c@example.com, \
        subject: '${row_count} rows from ${name}', body: \"Hi\\n.\\nBye\", attach: { name: 'für ${id}.csv' } }";
    post.project.write("in.csv", "id,name\n");
    post.run(&[ROWS, tell], "").exits(0);
    post.project.write("in.csv", &rows);
    post.project.run("preview job.yaml").exits(0).says("mail");
    post.project.run("check job.yaml --connect").exits(0);
    assert_eq!(post.subjects(), [""; 0]);

    let summary = post.project.run("run job.yaml --json").exits(0).json();
    assert_eq!(["rows_in", "rows_out"].map(|count| &summary["nodes"]["tell"][count]), [40, 40]);
    let refused = format!("{}, on_error: continue }}", TELL.replace(".com", ".org").trim_end_matches(" }"));
    let summary = post.run(&[ROWS, &refused], "--json").exits(0).json();
    assert_eq!(["rows_out", "rows_failed"].map(|count| &summary["nodes"]["tell"][count]), [0, 1]);
    post.write(&[ROWS, tell]);
    post.project.run("run job.yaml --chunk-rows 1").exits(0);
    Cluster::shared().take_on(&mut post.project);
    post.project.run("run job.yaml --chunk-rows 7").exits(0);
    assert_eq!(post.subjects(), ["40 rows from Zoë 1"; 3]);
    for mail in post.mails() {
        assert_eq!(
            mail["To"],
            json!([{ "Name": "", "Address": "a@example.com" }, { "Name": "Bo", "Address": "b@example.com" }])
        );
        assert_eq!((&mail["Bcc"][0]["Address"], &mail["Text"]), (&json!("c@example.com"), &json!("Hi\r\n.\r\nBye")));
        assert_eq!(post.attachment(&mail), ("für 1.csv".into(), rows.clone().into_bytes()));
    }
}

#[test]
fn a_row_adds_no_header_no_recipient_and_no_markup() {
    let post = Post::new(Tls::Implicit);
    let name = "\"Ö\\\" <x@example.com>, \r\nBcc: y@example.com";
    let rows = json!([
        { "name": name, "email": " a@example.com" },
        { "name": "list", "email": "b@example.com,c@example.com" },
        { "name": "command", "email": "d@example.com>\r\nRCPT TO:<e@example.com" },
        { "name": "nobody", "email": null },
        { "name": "stranger", "email": "f@example.org" },
    ]);
    let nodes = [
        &format!("rows: {{ type: source, rows: {rows} }}"),
        "tell: { MAIL, from: rows, per_row: true, to: '${name} <${email}>', cc: boss@example.com, \
         subject: '${name}', html: true, body: '<p>${name}</p>' }",
        "codes: { type: transform, from: tell.error, select: [name, error_code] }",
        "out: { type: load, from: codes, path: out.csv }",
    ];
    post.run(&nodes, "").exits(0);
    let failed =
        "name,error_code\nlist,invalid_value\ncommand,invalid_value\nnobody,invalid_value\nstranger,mail_refused\n";
    assert_eq!(post.project.read("out.csv"), failed);
    let [mail] = &post.mails()[..] else { panic!("{:?}", post.subjects()) };
    let one_line = name.replace("\r\n", "");
    assert_eq!(mail["To"], json!([{ "Name": one_line, "Address": "a@example.com" }]));
    assert_eq!((&mail["Subject"], &mail["Bcc"]), (&json!(one_line), &json!([])));
    assert!(mail["HTML"].as_str().unwrap().starts_with("<p>&quot;Ö\\&quot; &lt;x@example.com&gt;"), "{mail}");

    let to_all = "tell: { MAIL, from: rows, to: '${email}', subject: hello }";
    post.run(&[nodes[0], to_all], "").exits(2).says("per_row");
    post.run(&[nodes[0], &TELL.replace('@', " at ")], "").exits(2).says("is not one mail address");
}

#[test]
fn the_runs_outcome_is_told_once_for_each_end() {
    for cluster in [None, Some(Cluster::shared())] {
        let mut post = Post::new(Tls::None);
        cluster.inspect(|cluster| cluster.take_on(&mut post.project));
        post.project.write("in.csv", "n\n0\n");
        let when = |name: &str| {
            format!(
                "{name}: {{ MAIL, when: run_{name}, to: a@example.com, subject: '{name}: ${{status}}', body: '${{message}}' }}"
            )
        };
        let (half, told) = (
            "half: { type: transform, from: rows, columns: { m: 1 / n } }",
            ["succeeded", "failed", "finished"].map(when),
        );
        post.run(&[ROWS, half, &told[0], &told[1], &told[2]], "").exits(1).says("division_by_zero");
        assert_eq!(post.subjects(), ["failed: failed", "finished: failed"]);
        assert!(post.mails()[0]["Text"].as_str().unwrap().starts_with("division_by_zero: node `half`, row 1"));
        post.project.edit("job.yaml", "1 / n", "n + 1");
        post.project.run("preview job.yaml").exits(0).prints("m");
        post.project.run("resume").exits(0);
        assert_eq!(
            post.subjects(),
            ["failed: failed", "finished: failed", "finished: succeeded", "succeeded: succeeded"]
        );
    }
}

#[test]
fn a_loop_sends_one_mail_an_iteration_and_a_skipped_branch_sends_none() {
    let post = Post::new(Tls::None);
    post.project.write("in.csv", "who,n\na,1\nb,2\na,3\nc,4\n");
    let nodes = [
        ROWS,
        "people: { type: source, rows: [{ who: a }, { who: b }, { who: d }] }",
        "called: { MAIL, to: boss@example.com, subject: 'called for ${who}' }",
        "each: { type: loop, from: people, output: own, body: {
            own: { type: filter, from: rows, where: who = item.who },
            tell: { MAIL, from: own, to: '{{item.who}}@example.com', subject: '{{item.who}}: ${row_count}',
                    attach: { name: '{{item.who}}.jsonl' } },
            call: { type: node_call, from: own, target: called } } }",
        "few: { type: decision, from: rows, when: ROW_COUNT() > 9 }",
        "many: { MAIL, from: few.then, to: a@example.com, subject: many }",
    ];
    post.run(&nodes, "").exits(0);
    assert_eq!(post.subjects(), ["a: 2", "b: 1", "called for a", "called for b"]);
    let rows = b"{\"who\":\"a\",\"n\":1}\n{\"who\":\"a\",\"n\":3}\n";
    assert_eq!(post.attachment(&post.mails()[0]), ("a.jsonl".into(), rows.into()));
}

#[test]
fn a_mail_about_the_run_waits_for_nothing_else_and_may_fail_like_a_row() {
    let post = Post::new(Tls::None);
    post.project.write("in.csv", "n\n1\n");
    let done = "done: { MAIL, when: run_succeeded, to: a@example.org, subject: done }";
    post.run(&[ROWS, done, "lost: { type: load, from: done.error, path: lost.csv }"], "").exits(0);
    assert!(
        post.project.read("lost.csv").starts_with("status,message,error_code,error_message\nsucceeded,,mail_refused")
    );
    post.project.run("preview job.yaml --node done").exits(0);
    post.run(&[ROWS, done], "").exits(1).says("mail_refused");
    for setting in ["from: rows", "after: rows", "per_row: true"] {
        post.run(&[ROWS, &done.replace("MAIL", &format!("MAIL, {setting}"))], "").exits(2).says("misplaced_node");
    }
}

#[test]
fn a_refused_mail_can_be_mended_and_a_sent_one_is_not_repeated() {
    let post = Post::new(Tls::Starttls);
    post.project.write("in.csv", "n\n1\n");
    let second = "second: { MAIL, from: rows, after: tell, to: b@example.org, subject: later }";
    post.run(&[ROWS, TELL, second], "").exits(1).says("mail_refused").says("b@example.org").says("`post`");
    post.project.edit("job.yaml", "example.org", "example.com");
    post.project.edit("job.yaml", Mail::PASSWORD, "hunter2");
    assert!(!post.project.run("resume").exits(1).says("login_refused").stderr.contains("hunter2"));
    post.project.edit("job.yaml", "hunter2", Mail::PASSWORD);
    post.project.run("resume").exits(0);
    assert_eq!(post.subjects(), ["hello", "later"]);

    post.project.edit("job.yaml", "ca_file: ca.pem", "max_attachment_size: 3B");
    post.project.run("run job.yaml").exits(1).says("connect_failed").says("certificate");
    post.project.edit("job.yaml", "subject: hello", "subject: hello, attach: { name: a.csv }");
    post.project.run("run job.yaml").exits(1).says("max_attachment_size");
}

/// What no real server does on request: it puts off the first mail, and never answers the second.
fn wavering_server() -> (u16, Arc<AtomicUsize>) {
    let (listener, mails) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicUsize::new(0)));
    let (port, counted) = (listener.local_addr().unwrap().port(), mails.clone());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let (lines, mut is_data) = (BufReader::new(stream.try_clone().unwrap()).lines(), false);
            for line in [String::new()].into_iter().chain(lines.map_while(Result::ok)) {
                let answer = match line.as_str() {
                    "." => ["451 later\r\n", ""].get(counted.fetch_add(1, Ordering::SeqCst)).unwrap_or(&"250 ok\r\n"),
                    _ if is_data => "",
                    "" => "220 hello\r\n",
                    "DATA" => "354 go on\r\n",
                    _ => "250 ok\r\n",
                };
                is_data = line == "DATA" || (is_data && line != ".");
                let _ = stream.write_all(answer.as_bytes());
            }
        }
    });
    (port, mails)
}

#[test]
fn a_mail_that_may_have_been_taken_is_not_sent_again_unasked() {
    for is_killed in [false, true] {
        let (mut post, (port, mails)) = (Post::new(Tls::None), wavering_server());
        post.connection = format!("host: '127.0.0.1:{port}', tls: none, timeout: {}s", if is_killed { 60 } else { 2 });
        post.project.write("in.csv", "n\n1\n2\n");
        post.write(&[ROWS, TELL]);
        let running = post.project.start("run job.yaml");
        wait_until("the second try arrives", || mails.load(Ordering::SeqCst) == 2);
        if is_killed {
            running.kill()
        } else {
            drop(running.wait().exits(1).says("outcome_unknown"))
        }
        post.project.run("resume").exits(1).says("outcome_unknown");
        assert_eq!(mails.load(Ordering::SeqCst), 2);
        post.project.run("resume --unknown resend").exits(0);
        assert_eq!(mails.load(Ordering::SeqCst), 3);

        post.project.edit("job.yaml", "tls: none", "retries: 0");
        post.project.run("run job.yaml").exits(1).says("does not offer STARTTLS");
    }
}

#[test]
fn the_example_delivers_its_report_and_mails_it_or_raises_the_alarm() {
    let (mut post, sftp) = (Post::new(Tls::Starttls), Sftp::start());
    post.project.copy_from(&Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/send-report"));
    post.project.edit("pipeline.yaml", "    type: smtp\n", "    type: smtp\n    ca_file: ca.pem\n");
    post.project.set_secret("mail_password", Mail::PASSWORD);
    post.project.set_secret("sftp_password", "wrong");
    let (port, key, smtp) = (sftp.port(), sftp.fingerprint("ed25519"), post.server.port());
    let params = format!("--param sftp=127.0.0.1:{port} --param host_key={key} --param smtp=127.0.0.1:{smtp}");
    post.project.run(&format!("run pipeline.yaml {params}")).exits(1).says("login_refused");
    post.project.set_secret("sftp_password", Sftp::PASSWORD);
    post.project.run("resume").exits(0);

    let report = "region,orders,total\nwest,2,1309.70\neast,1,5.00\n";
    assert_eq!(std::fs::read_to_string(sftp.folder().join("reports/sales-2026-01.csv")).unwrap(), report);
    assert_eq!(post.subjects(), ["Sales of 2026-01", "send-report failed"]);
    let (name, workbook) = post.attachment(&post.mails()[0]);
    post.project.write(&name, workbook);
    let read = "rows: { type: source, path: sales-2026-01.xlsx, sheet: Regions }";
    post.run(&[read, "out: { type: load, from: rows, path: out.csv }"], "").exits(0);
    assert_eq!(post.project.read("out.csv"), report);
}
