//! The routes of an editor: what pipelines are built from, a project's pipelines and files, and trying and running them.

mod drafts;
mod files;
mod listing;
mod pipelines;
mod saved_runs;

use std::sync::LazyLock;

use axum::Json;
use axum::http::Method;
use rowcrew_api::authoring::{
    Catalogue, ConnectionTest, ConnectionTestResult, Draft, DraftCheck, FileList, PipelineEntry, PipelineSave,
    PreviewRequest, PreviewResult, ProjectFile, SampleRequest, SampleResult, SavedPipeline, SavedRun,
};
use rowcrew_api::views::RunView;
use rowcrew_api::wire::Failure;

use super::openapi::{Content, Operation};
use super::routes::Route;

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(rowcrew_authoring::catalogue);

/// Their part of the table.
pub fn routes() -> Vec<Route> {
    let route = |method, tail: &str, id, summary| {
        Operation::new(method, &format!("/api/v1/projects/{{project}}{tail}"), id, summary)
    };
    let on_a_worker = |tail, id, summary| {
        route(Method::POST, tail, id, summary)
            .gives(503, "No worker took it (`no_worker`), so nothing was sent.", Content::json::<Failure>())
            .gives(504, "It did not end within TEST_TIMEOUT (`test_timeout`).", Content::json::<Failure>())
    };
    let guarded = |operation: Operation| {
        operation.gives(409, "What is saved is not that revision (`save_conflict`).", Content::json::<Failure>())
    };
    vec![
        Operation::new(Method::GET, "/api/v1/catalogue", "getCatalogue", "Gives all that pipelines are built from.")
            .gives(200, "It changes only with Rowcrew's version.", Content::json::<Catalogue>())
            .by(async || Json(&*CATALOGUE)),
        route(Method::GET, "/pipelines", "listPipelines", "Lists the project's saved pipelines.")
            .query::<listing::Listing>()
            .gives(200, "In order of file name.", Content::json::<Vec<PipelineEntry>>())
            .by(pipelines::list),
        route(Method::GET, "/pipelines/{name}", "getPipeline", "Gives a saved pipeline, such as `orders.yaml`.")
            .gives(200, "Its text, as it was saved.", Content::json::<SavedPipeline>())
            .by(pipelines::get),
        guarded(route(Method::PUT, "/pipelines/{name}", "savePipeline", "Saves a pipeline, whole or not at all."))
            .takes(Content::json::<PipelineSave>())
            .gives(200, "With its new revision.", Content::json::<SavedPipeline>())
            .by(pipelines::save),
        guarded(route(Method::DELETE, "/pipelines/{name}", "removePipeline", "Removes a pipeline.").gives_nothing())
            .query::<pipelines::Removing>()
            .by(pipelines::remove),
        guarded(route(Method::POST, "/pipelines/{name}/runs", "runPipeline", "Runs it on the project's files."))
            .takes(Content::json::<SavedRun>())
            .gives(201, "The run, with preflight's warnings.", Content::json::<RunView>())
            .gives(200, "It had begun already.", Content::json::<RunView>())
            .by(saved_runs::start),
        route(Method::GET, "/files", "listFiles", "Lists the project's files.")
            .query::<listing::Listing>()
            .gives(200, "From at most 10,000 of them.", Content::json::<FileList>())
            .by(files::list),
        route(Method::GET, "/files/content", "getFile", "Gives one of the project's files.")
            .query::<files::Naming>()
            .gives(200, "Its bytes.", Content::BYTES)
            .by(files::get),
        route(Method::PUT, "/files/content", "putFile", "Stores a file in the project, whole or not at all.")
            .query::<files::Putting>()
            .takes(Content::BYTES)
            .gives(200, "It is stored.", Content::json::<ProjectFile>())
            .gives(409, "It exists, and `replace` is false (`file_exists`).", Content::json::<Failure>())
            .by(files::put),
        route(Method::DELETE, "/files/content", "removeFile", "Removes one of the project's files.")
            .query::<files::Naming>()
            .gives_nothing()
            .by(files::remove),
        route(Method::POST, "/check", "checkDraft", "Runs preflight. It makes no call, and needs no worker.")
            .takes(Content::json::<Draft>())
            .gives(200, "Whether or not it has errors.", Content::json::<DraftCheck>())
            .by(drafts::check),
        on_a_worker("/preview", "previewDraft", "Makes a test run on each source's first rows, skipping every write.")
            .takes(Content::json::<PreviewRequest>())
            .gives(200, "It passed preflight, and has ended.", Content::json::<PreviewResult>())
            .by(drafts::preview),
        on_a_worker("/sample", "sampleNode", "Fetches a sample answer, and gives the columns that declare it.")
            .takes(Content::json::<SampleRequest>())
            .gives(200, "It passed preflight.", Content::json::<SampleResult>())
            .by(drafts::sample),
        on_a_worker("/connection-test", "testConnection", "Connects and logs in, and changes nothing.")
            .takes(Content::json::<ConnectionTest>())
            .gives(200, "It was tried.", Content::json::<ConnectionTestResult>())
            .by(drafts::connection),
    ]
}
