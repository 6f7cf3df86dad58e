//! The stand-in takes only its latest access token, and each refresh token once.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::{field, project, state_holds};
use crate::support::{Api, ClosedPort, Cluster, Job, Project, Reply, Request, numbered, wait_until};

const CLIENT: &str = "type: oauth2, token_url: /token, client_id: me, client_secret: { secret: client }";
const REFRESH: &str = "refresh_token: { secret: refresh }";
const SECRETS: [(&str, &str); 2] = [("client", "private&client"), ("refresh", "refresh-number-0")];

struct Issuer {
    api: Api,
    state: Arc<Mutex<Issued>>,
}

#[derive(Default)]
struct Issued {
    tokens: usize,
    is_revoked: bool,
    /// The ids of the calls that were processed.
    done: Vec<usize>,
    /// The token is revoked when so many are.
    revoke_at: Vec<usize>,
    /// Fields for the answer that has a token.
    extra: String,
}

impl Issued {
    fn answer(&mut self, request: &Request) -> Reply {
        if request.target.ends_with("/token") {
            return self.issue(request);
        }
        let sent = request.header("authorization").unwrap_or_default();
        if self.is_revoked || sent != format!("Bearer access-number-{}", self.tokens) {
            return Reply { status: 401, ..Reply::ok(format!("{sent} is no good")) };
        }
        self.done.push(request.id());
        self.is_revoked = self.revoke_at.contains(&self.done.len());
        Job::answer(request)
    }

    fn issue(&mut self, request: &Request) -> Reply {
        let refresh = field(request, "refresh_token");
        let grant = if refresh.is_some() { "refresh_token" } else { "client_credentials" };
        let is_due = refresh.as_ref().is_none_or(|token| *token == format!("refresh-number-{}", self.tokens));
        let client = ["grant_type", "client_id", "client_secret"].map(|name| field(request, name).unwrap_or_default());
        if !is_due || client != [grant, "me", SECRETS[0].1] {
            let body = format!(
                r#"{{"error": "invalid_grant", "error_description": "not {}"}}"#,
                refresh.unwrap_or_else(|| client[2].clone())
            );
            return Reply { status: 400, ..Reply::ok(body) };
        }
        (self.tokens, self.is_revoked) = (self.tokens + 1, false);
        let (number, extra) = (self.tokens, &self.extra);
        let body = format!(
            r#"{{"access_token": "access-number-{number}", "refresh_token": "refresh-number-{number}"{extra}}}"#
        );
        Reply { delay: Duration::from_millis(150), ..Reply::ok(body) }
    }
}

impl Issuer {
    fn new(issued: Issued) -> Self {
        let state = Arc::new(Mutex::new(issued));
        let own = state.clone();
        Self { api: Api::start(move |request| own.lock().answer(request)), state }
    }

    fn tokens(&self) -> usize {
        self.state.lock().tokens
    }

    fn revoke(&self) {
        self.state.lock().is_revoked = true;
    }
}

fn job(url: &str, auth: &str, method: &str, rows: usize) -> Project {
    let call = format!("call: {{ type: api_lookup, from: ids, connection: api, method: {method}, path: 'n/${{id}}' }}");
    let nodes = ["ids: { type: source, path: ids.csv }", &call, "out: { type: load, from: call, path: out.csv }"];
    let mut project = project(&format!("type: http, base_url: '{url}', auth: {{ {auth} }}"), &nodes);
    project.write("ids.csv", numbered("id", rows, |id| id.to_string()));
    SECRETS.iter().for_each(|(name, value)| project.set_secret(name, value));
    project
}

#[test]
fn two_workers_renew_a_token_once_and_send_no_write_twice() {
    let issuer = Issuer::new(Issued { revoke_at: vec![100, 200], ..Issued::default() });
    let mut cluster = Cluster::new();
    SECRETS.iter().for_each(|(name, value)| cluster.set(&format!("secret_{name}"), value));
    // Tokens are not kept with the cache.
    let closed = ClosedPort::new();
    cluster.set("cache_url", &closed.url.replace("http", "redis"));
    let cluster = cluster.started(2);
    let mut project = job(&issuer.api.url, &format!("{CLIENT}, {REFRESH}"), "POST", 300);
    cluster.take_on(&mut project);
    project.run("run job.yaml --chunk-rows 4").exits(0);
    assert_eq!(project.read("out.csv"), numbered("id,twice", 300, |id| format!("{id},{}", 2 * id)));
    let asked = issuer.api.requests().iter().filter(|request| request.target == "/token").count();
    assert_eq!((asked, issuer.state.lock().done.len()), (3, 300));
    assert!(cluster.workers.iter().all(|worker| !worker.log().contains("-number-")));
}

#[test]
fn a_rotated_refresh_token_outlives_checks_previews_and_runs_and_is_never_stored_in_plain() {
    let issuer = Issuer::new(Issued::default());
    let project = job(&issuer.api.url, &format!("{CLIENT}, {REFRESH}"), "GET", 3);
    project.edit("job.yaml", "', auth", "/0', auth");
    for (done, command) in ["preview job.yaml", "check job.yaml --connect", "run job.yaml"].into_iter().enumerate() {
        project.run(command).exits(0);
        assert_eq!(issuer.tokens(), done + 1);
        issuer.revoke();
    }
    project.run("run job.yaml").exits(0);
    project.run("run job.yaml").exits(0);
    assert_eq!(issuer.tokens(), 4);
    assert!(!state_holds(&project, "-number-") && !state_holds(&project, "private"));
    assert!(!project.run("cache list").exits(0).stdout.contains("oauth2"));
}

#[test]
fn a_token_is_renewed_before_it_expires() {
    let issuer = Issuer::new(Issued { extra: r#", "expires_in": "1""#.into(), ..Issued::default() });
    let project = job(&issuer.api.url, CLIENT, "GET", 15);
    project.edit("job.yaml", "auth:", "rate_limit: 10/s, auth:");
    project.run("run job.yaml").exits(0);
    assert!(issuer.tokens() > 1);
}

#[test]
fn a_refused_login_is_asked_once_quotes_no_secret_and_can_be_resumed() {
    let issuer = Issuer::new(Issued::default());
    let mut project = job(&issuer.api.url, CLIENT, "POST", 150);
    project.edit("job.yaml", "method:", "on_error: continue, method:");
    project.set_secret("client", "wrong-secret");
    let ended = project.run("run job.yaml").exits(1).says("connection_down").says("invalid_grant");
    assert!(!ended.stderr.contains("wrong-secret") && !state_holds(&project, "wrong-secret"));
    assert_eq!(issuer.api.calls(), 1);
    project.set_secret("client", SECRETS[0].1);
    project.run("resume").exits(0);
    assert_eq!(issuer.state.lock().done.len(), 150);
}

#[test]
fn a_401_that_no_token_mends_gets_few_tokens_and_shows_none() {
    let api = Api::start(|request| match (&*request.target, request.header("authorization")) {
        ("/token", Some("Basic bWU6cHJpdmF0ZSUyNmNsaWVudA==")) => {
            Reply::ok(format!(r#"{{"access_token": "access-number-{}"}}"#, request.number))
        }
        (_, sent) => Reply { status: 401, ..Reply::ok(sent.unwrap_or_default()) },
    });
    let project = job(&api.url, &format!("{CLIENT}, scope: [a, b], params: {{ audience: c }}"), "GET", 50);
    project.edit("job.yaml", "from: call,", "from: call.error,");
    project.run("run job.yaml").exits(0);
    assert_eq!(project.read("out.csv").matches(",401,Bearer [secret]\n").count(), 50);
    let asked: Vec<Request> = api
        .requests()
        .into_iter()
        .filter(|request| request.header("authorization").is_some_and(|sent| sent.starts_with("Basic")))
        .collect();
    assert_eq!((asked.len(), &*asked[0].body), (3, "grant_type=client_credentials&scope=a%20b&audience=c"));
}

#[test]
fn the_lock_of_a_process_that_died_passes_on() {
    let api = Api::start(|request| match &*request.target {
        "/token" => Reply::ok(r#"{"access_token": "t"}"#).held_if(request.number == 1),
        _ => Job::answer(request),
    });
    let project = job(&api.url, CLIENT, "POST", 3);
    let running = project.start("run job.yaml");
    wait_until("a token is asked for", || api.calls() == 1);
    running.kill();
    project.run("resume").exits(0);
    assert_eq!(api.calls(), 5);
}

#[test]
fn salesforce_is_called_at_the_instance_that_its_token_names() {
    let instance = Api::start(|request| match request.header("authorization") {
        Some("Bearer access-number-2") => Reply::ok(r#"{"done": true, "records": [{"attributes": {}, "Id": "1"}]}"#),
        _ => {
            Reply { status: 401, ..Reply::ok(r#"[{"errorCode": "INVALID_SESSION_ID", "message": "Session expired"}]"#) }
        }
    });
    let login = Issuer::new(Issued { extra: format!(r#", "instance_url": "{}""#, instance.url), ..Issued::default() });
    let auth = CLIENT.replace("token_url: /token, ", "");
    let nodes = [
        "read: { type: source, connection: api, query: SELECT Id FROM A }",
        "out: { type: load, from: read, path: out.csv }",
    ];
    let mut project = project(
        &format!("type: salesforce, base_url: '{}', api_version: 60.0, auth: {{ {auth} }}", login.api.url),
        &nodes,
    );
    project.set_secret("client", SECRETS[0].1);
    project.run("run job.yaml").exits(0);
    project.run("check job.yaml --connect").exits(0).prints("version 60.0");
    assert_eq!(project.read("out.csv"), "Id\n1\n");
    assert_eq!(
        login.api.requests().iter().map(|request| &*request.target).collect::<Vec<_>>(),
        ["/services/oauth2/token"; 2]
    );
}
