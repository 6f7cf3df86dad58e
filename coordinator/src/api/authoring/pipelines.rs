//! A project's saved pipelines.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequestParts, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use futures::{StreamExt, TryStreamExt, stream};
use rowcrew_api::authoring::{PipelineEntry, PipelineSave, SavedPipeline};
use rowcrew_backend::projects::{Expected, FileFacts, ProjectPath, pieces, revision};
use rowcrew_contract::code::Fault;
use rowcrew_contract::error::excerpt;
use rowcrew_contract::ids::Project;
use rowcrew_contract::{Code, Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use super::files::refusal;
use super::listing::Listing;
use crate::api::Server;
use crate::api::request::{Body, Named, Parameters, Refusal, Reply, step};

const READS_AT_ONCE: usize = 8;

#[derive(Deserialize, JsonSchema)]
pub struct Removing {
    /// Removes it only if this is its revision.
    revision: Option<String>,
}

impl<S: Send + Sync> FromRequestParts<S> for Named<ProjectPath> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Reply<Self> {
        Ok(Self(pipeline_path(&step(parts, "name").await?)?))
    }
}

pub fn pipeline_path(name: &str) -> Result<ProjectPath> {
    ProjectPath::new(name).ok().filter(ProjectPath::is_pipeline).ok_or_else(|| {
        Error::new(Code::Usage, format!("{} cannot be a pipeline's file name", excerpt(name)))
            .mend("use one such as `orders.yaml`, with no folder and no dot at its start")
    })
}

pub async fn list(
    State(server): State<Arc<Server>>,
    Named(project): Named<Project>,
    Parameters(listing): Parameters<Listing>,
) -> Reply<Json<Vec<PipelineEntry>>> {
    let files = server.options.projects.of(&project).list(false).await?.files.into_iter();
    let found = files.filter_map(|file| Some((pipeline_path(&file.path).ok()?, file)));
    // Only a search has to read those that it passes over.
    let (unread, mut to_pass) = if listing.is_a_search() { (0, listing.skip()) } else { (listing.skip(), 0) };
    let found: Vec<_> = found.skip(unread).collect();
    let entries = stream::iter(found).map(|(path, FileFacts { path: name, modified_at, .. })| {
        let (server, project) = (server.clone(), project.clone());
        async move {
            let text = match server.saved(&project, &path).await {
                Err(error) if error.code.fault() == Fault::System && error.code != Code::Io => return Err(error),
                saved => saved.ok().map(|saved| saved.text),
            };
            let reading = move || rowcrew_authoring::entry(name, text.as_deref(), modified_at, &server.options.limits);
            tokio::task::spawn_blocking(reading).await.map_err(Error::internal)
        }
    });
    let (mut entries, mut page) = (entries.buffered(READS_AT_ONCE), Vec::new());
    while page.len() < listing.limit()
        && let Some(entry) = entries.try_next().await?
    {
        let words = [&*entry.file_name, &entry.name, entry.description.as_deref().unwrap_or_default()];
        match words.iter().any(|words| listing.admits(words)) {
            true if to_pass > 0 => to_pass -= 1,
            true => page.push(entry),
            false => {}
        }
    }
    Ok(Json(page))
}

pub async fn get(
    State(server): State<Arc<Server>>,
    Named(project): Named<Project>,
    Named(path): Named<ProjectPath>,
) -> Reply<Json<SavedPipeline>> {
    Ok(Json(server.saved(&project, &path).await.map_err(refusal)?))
}

pub async fn save(
    State(server): State<Arc<Server>>,
    Named(project): Named<Project>,
    Named(path): Named<ProjectPath>,
    Body(PipelineSave { text, revision: edited }): Body<PipelineSave>,
) -> Reply<Json<SavedPipeline>> {
    if text.len() > server.options.limits.pipeline_bytes {
        return Err(server.options.limits.pipeline_too_large().into());
    }
    let content = stream::iter([Ok(Bytes::from(text.clone()))]).boxed();
    let expected = edited.map_or(Expected::Nothing, Expected::Revision);
    if let Err(error) = server.options.projects.of(&project).write(&path, content, expected).await {
        let is_repeated =
            error.code == Code::SaveConflict && server.saved(&project, &path).await.is_ok_and(|it| it.text == text);
        if !is_repeated {
            return Err(error.into());
        }
    }
    Ok(Json(SavedPipeline { file_name: path.as_str().into(), revision: revision(text.as_bytes()), text }))
}

pub async fn remove(
    State(server): State<Arc<Server>>,
    Named(project): Named<Project>,
    Named(path): Named<ProjectPath>,
    Parameters(Removing { revision }): Parameters<Removing>,
) -> Reply<StatusCode> {
    server.options.projects.of(&project).remove(&path, revision.map_or(Expected::Anything, Expected::Revision)).await?;
    Ok(StatusCode::NO_CONTENT)
}

impl Server {
    pub(super) async fn saved(&self, project: &Project, path: &ProjectPath) -> Result<SavedPipeline> {
        let (mut content, mut bytes) = (pieces(self.options.projects.of(project).open(path).await?), Vec::new());
        while let Some(piece) = content.try_next().await? {
            bytes.extend_from_slice(&piece);
            if bytes.len() > self.options.limits.pipeline_bytes {
                return Err(self.options.limits.pipeline_too_large());
            }
        }
        let text = rowcrew_pipeline::text_of(bytes, path.as_str())?;
        Ok(SavedPipeline { file_name: path.as_str().into(), revision: revision(text.as_bytes()), text })
    }
}
