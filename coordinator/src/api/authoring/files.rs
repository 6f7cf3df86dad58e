//! A project's files, a piece at a time.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::response::IntoResponse;
use rowcrew_api::authoring::{FileList, ProjectFile};
use rowcrew_backend::projects::{Expected, FileFacts, FileListing, ProjectPath, pieces};
use rowcrew_contract::ids::Project;
use rowcrew_contract::{Code, Error};
use schemars::JsonSchema;
use serde::Deserialize;

use super::listing::Listing;
use crate::api::Server;
use crate::api::files::capped;
use crate::api::request::{Named, Parameters, Refusal, Reply};

#[derive(Deserialize, JsonSchema)]
pub struct Naming {
    /// Such as `data/orders.csv`.
    path: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Putting {
    /// Such as `data/orders.csv`. No name in it may start with a dot.
    path: String,
    /// Whether it may take the place of a file. By default it may.
    replace: Option<bool>,
}

pub async fn list(
    State(server): State<Arc<Server>>,
    Named(project): Named<Project>,
    Parameters(listing): Parameters<Listing>,
) -> Reply<Json<FileList>> {
    let FileListing { files, has_more } = server.options.projects.of(&project).list(true).await?;
    let found = files.into_iter().filter(|file| listing.admits(&file.path));
    Ok(Json(FileList { files: found.skip(listing.skip()).take(listing.limit()).map(view).collect(), has_more }))
}

pub async fn get(
    State(server): State<Arc<Server>>,
    Named(project): Named<Project>,
    Parameters(Naming { path }): Parameters<Naming>,
) -> Reply<impl IntoResponse> {
    let file = server.options.projects.of(&project).open(&ProjectPath::new(&path)?).await.map_err(refusal)?;
    let headers = [
        (CONTENT_TYPE, "application/octet-stream"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CONTENT_DISPOSITION, "attachment"),
    ];
    Ok((headers, axum::body::Body::from_stream(pieces(file))))
}

pub async fn put(
    State(server): State<Arc<Server>>,
    Named(project): Named<Project>,
    Parameters(Putting { path, replace }): Parameters<Putting>,
    request: Request,
) -> Reply<Json<ProjectFile>> {
    let path = ProjectPath::new(&path)?;
    let content = match path.is_pipeline() {
        true => capped(request, server.options.limits.pipeline_bytes, "MAX_PIPELINE_SIZE")?,
        false => capped(request, server.options.upload_bytes, "MAX_UPLOAD_SIZE")?,
    };
    let expected = if replace == Some(false) { Expected::Nothing } else { Expected::Anything };
    match server.options.projects.of(&project).write(&path, content, expected).await {
        Err(mut error) if error.code == Code::SaveConflict => {
            error.code = Code::FileExists;
            Err(Refusal(StatusCode::CONFLICT, error.mend("choose another name, or replace it").into()))
        }
        written => Ok(Json(view(written?))),
    }
}

pub async fn remove(
    State(server): State<Arc<Server>>,
    Named(project): Named<Project>,
    Parameters(Naming { path }): Parameters<Naming>,
) -> Reply<StatusCode> {
    server.options.projects.of(&project).remove(&ProjectPath::new(&path)?, Expected::Anything).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// For the file that a request names, where one that a pipeline names would be a finding.
pub fn refusal(error: Error) -> Refusal {
    if error.code == Code::FileNotFound { Refusal(StatusCode::NOT_FOUND, error.into()) } else { error.into() }
}

fn view(FileFacts { path, size, modified_at }: FileFacts) -> ProjectFile {
    ProjectFile { path, size, modified_at }
}
