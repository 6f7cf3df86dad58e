//! Every route, once: the router and the OpenAPI document are both made from this table.
//!
//! A GET needs a token with `read`, and any other route one with `run`, unless it is marked `open`.

use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::handler::Handler;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::routing::{MethodFilter, MethodRouter, on};
use axum::{Json, Router, middleware};
use rowcrew_api::cache::{CacheCleared, CacheEntry, CacheNamespace, CachePage};
use rowcrew_api::insight::{CallSeries, FailurePage, LogPage, RunPipeline};
use rowcrew_api::kept::{KeptPort, RowPage, Trace};
use rowcrew_api::scaling::Scaling;
use rowcrew_api::session::Session;
use rowcrew_api::views::{LogView, RunView};
use rowcrew_api::wire::{Cancellation, NewRun, Order, Output, Receipt, Resumption, Upload};
use rowcrew_api::workers::Workforce;
use rowcrew_contract::{Code, Error};

use super::openapi::{self, Content, Operation};
use super::request::{Refusal, Window};
use super::{
    Server, authoring, cache, console, files, guard, insight, kept, observed, probes, progress, runs, scaling, submit,
    workers,
};

const CACHE: &str = "/api/v1/projects/{project}/cache";
const RUNS: &str = "/api/v1/projects/{project}/runs";

pub type Route = (Operation, MethodRouter<Arc<Server>>);

pub fn table() -> Vec<Route> {
    let run = |tail: &str| format!("{RUNS}/{{run}}{tail}");
    let get = |path: &str, id, summary| Operation::new(Method::GET, path, id, summary);
    let post = |path: &str, id, summary| Operation::new(Method::POST, path, id, summary);
    let begins = |operation: Operation| {
        let operation = operation.gives(201, "The run, with preflight's warnings.", Content::json::<RunView>());
        operation.gives(200, "It had begun already.", Content::json::<RunView>())
    };
    let mut table = vec![
        post(&run("/uploads"), "upload", "Stores a file for a run that is about to be started or resumed.")
            .takes(Content::BYTES)
            .gives(201, "What to list in the pipeline's `files`.", Content::json::<Upload>())
            .by(files::upload),
        Operation::new(Method::DELETE, &run("/uploads"), "discardUploads", "Removes the uploads of a refused run.")
            .gives_nothing()
            .by(files::discard_uploads),
        begins(post(RUNS, "startRun", "Checks a pipeline, and starts a run of it."))
            .takes(Content::json::<NewRun>())
            .by(submit::start),
        get(RUNS, "listRuns", "Lists the project's runs.")
            .query::<runs::Listing>()
            .gives(200, "The latest first.", Content::json::<Vec<RunView>>())
            .by(runs::list),
        get(&run(""), "getRun", "Shows how a run stands.")
            .gives(200, "The run.", Content::json::<RunView>())
            .by(runs::status),
        get(&run("/progress"), "followRun", "Follows a run. Ask again if the stream ends while it is `running`.")
            .gives(200, "A `run` event now and at each change, whose data is a `RunView`.", Content::EVENTS)
            .by(progress::follow),
        get(&run("/logs"), "getLogs", "Gives a run's log.")
            .query::<runs::Skipping>()
            .gives(200, "Its lines, in order.", Content::json::<Vec<LogView>>())
            .by(runs::logs),
        get(&run("/logs/page"), "searchLogs", "Gives a run's log, or some of its lines, a page at a time.")
            .query::<insight::Searching>()
            .gives(200, "In order.", Content::json::<LogPage>())
            .by(insight::log),
        get(&run("/pipeline"), "getRunPipeline", "Gives the pipeline that a run was last started or resumed with.")
            .gives(200, "Its text and its params.", Content::json::<RunPipeline>())
            .by(insight::pipeline),
        get(&run("/calls"), "getCalls", "Tells how many calls a run made when, and how long they took.")
            .query::<insight::OfNode>()
            .gives(200, "Up to a second or so ago.", Content::json::<CallSeries>())
            .by(insight::calls),
        get(&run("/failures"), "listFailedRows", "Lists the first 1,000 failed rows of each node, up to 5,000 in all.")
            .query::<insight::Paging>()
            .gives(200, "By node, and then in order.", Content::json::<FailurePage>())
            .by(insight::failures),
        get(&run("/unknown"), "listUnknownRows", "Lists the writes of an ended run that may have been processed.")
            .query::<insight::Paging>()
            .gives(200, "By node, and then in order.", Content::json::<FailurePage>())
            .by(insight::unknown),
        get(&run("/ports"), "listKeptPorts", "Lists the ports whose rows a run with `keep_rows` has kept.")
            .gives(200, "In the pipeline's order.", Content::json::<Vec<KeptPort>>())
            .by(kept::ports),
        get(&run("/rows"), "getKeptRows", "Gives a node's kept rows, a page at a time.")
            .query::<kept::Paging>()
            .gives(200, "In order.", Content::json::<RowPage>())
            .by(kept::page),
        get(&run("/trace"), "traceRow", "Gives the kept rows that led to one row.")
            .query::<kept::Tracing>()
            .gives(200, "The row, and its ancestors.", Content::json::<Trace>())
            .by(kept::trace),
        post(&run("/cancel"), "cancelRun", "Asks a run to stop once its calls in flight are recorded.")
            .gives(200, "It does not wait for the run to stop.", Content::json::<Cancellation>())
            .by(runs::cancel),
        get(&run("/order"), "getOrder", "Tells what a run was last given. It fails if the run cannot be resumed.")
            .gives(200, "The file's name and the params.", Content::json::<Order>())
            .by(runs::order),
        begins(post(&run("/resume"), "resumeRun", "Goes on with a failed or cancelled run."))
            .takes(Content::json::<Resumption>())
            .by(submit::resume),
        get(&run("/outputs"), "listOutputs", "Lists the files that a run has written and that nobody has received.")
            .query::<files::Paging>()
            .gives(200, "In order of path, unless `any_order`.", Content::json::<Vec<Output>>())
            .by(files::outputs),
        get(&run("/outputs/{file}"), "download", "Gives an output.")
            .query::<files::Locating>()
            .gives(200, "Its bytes.", Content::BYTES)
            .by(files::download),
        post(&run("/receipts"), "receiveOutputs", "Says which outputs have been stored, so that they can go.")
            .takes(Content::json::<Receipt>())
            .gives_nothing()
            .by(files::receipt),
        get("/api/v1/projects/{project}/workers", "getWorkers", "Shows the workers, and what waits for them.")
            .query::<Window>()
            .gives(200, "It names only this project's runs.", Content::json::<Workforce>())
            .by(workers::show),
        get(CACHE, "listNamespaces", "Lists the namespaces of the project's cache that have entries.")
            .query::<Window>()
            .gives(200, "In order of name.", Content::json::<Vec<CacheNamespace>>())
            .by(cache::namespaces),
        get(&format!("{CACHE}/entries"), "listEntries", "Lists a namespace's entries, a page at a time.")
            .query::<cache::Paging>()
            .gives(200, "In no order.", Content::json::<CachePage>())
            .by(cache::page),
        Operation::new(Method::DELETE, &format!("{CACHE}/entries"), "clearEntries", "Clears a key, or a namespace.")
            .query::<cache::Clearing>()
            .gives(200, "They are gone.", Content::json::<CacheCleared>())
            .by(cache::clear),
        get(&format!("{CACHE}/entry"), "getEntry", "Gives one key's value.")
            .query::<cache::Finding>()
            .gives(200, "The entry.", Content::json::<CacheEntry>())
            .by(cache::entry),
        get("/api/v1/session", "getSession", "Tells whose token it is, and what it allows.")
            .gives(200, "On a server with no tokens, the account `default`.", Content::json::<Session>())
            .by(guard::session),
        get("/api/v1/openapi.json", "getDocument", "Gives this document.")
            .gives(200, "OpenAPI 3.1.", Content::json::<serde_json::Value>())
            .by(async || Json(openapi::document())),
        get("/healthz", "getHealth", "Answers while the process lives.")
            .gives(200, "It lives.", Content::TEXT)
            .open()
            .by(probes::healthy),
        get("/readyz", "getReadiness", "Tells whether the queue and both stores answer.")
            .gives(200, "They do.", Content::TEXT)
            .gives(503, "Which does not.", Content::TEXT)
            .open()
            .by(probes::ready),
        get("/metrics", "getMetrics", "Gives this process's metrics.")
            .gives(200, "In Prometheus's text format.", Content::TEXT)
            .open()
            .by(probes::metrics),
        get(
            "/scaling",
            "getScaling",
            "Tells an autoscaler how many workers the whole cluster's waiting work could use.",
        )
        .gives(200, "The same figure as the metric `rowcrew_workers_wanted`.", Content::json::<Scaling>())
        .open()
        .by(scaling::show),
    ];
    table.extend(authoring::routes());
    table
}

pub fn router(server: &Arc<Server>) -> Router {
    let refuse = |status, cause: &'static str| {
        async move || Refusal(status, Error::new(Code::Usage, cause).mend("see /api/v1/openapi.json").into())
    };
    let console = server.options.console;
    let routes = table().into_iter().map(|(operation, handler)| {
        let is_in_a_project = operation.path.contains("{project}");
        let door = guard::Door { server: server.clone(), needs: operation.needs, is_in_a_project };
        (operation, handler.route_layer(middleware::from_fn_with_state(door, guard::admit)))
    });
    routes
        .fold(Router::new(), |router, (operation, handler)| {
            router.route(&operation.path, observed::route(&operation, handler))
        })
        .fallback(async move |request: Parts| match console::answer(console, &request) {
            Some(answer) => Ok(answer),
            None => Err(refuse(StatusCode::NOT_FOUND, "the API has no such route")().await),
        })
        .method_not_allowed_fallback(refuse(StatusCode::METHOD_NOT_ALLOWED, "the route does not take this method"))
        .layer(DefaultBodyLimit::max(server.options.request_bytes))
        .layer(middleware::from_fn_with_state(server.clone(), guard::check_host))
        .with_state(server.clone())
}

impl Operation {
    pub fn by<T: 'static>(self, handler: impl Handler<T, Arc<Server>>) -> Route {
        let method = MethodFilter::try_from(self.method.clone()).expect("the table has only standard methods");
        (self, on(method, handler))
    }
}
