//! The rows of a run that keeps them. A node's name may be any text, so it is in the query.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use rowcrew_api::kept::{KeptPort, RowPage, Trace};
use rowcrew_contract::ids::RunKey;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Server;
use super::request::{Named, Parameters, Reply};
use crate::KeptRun;

#[derive(Deserialize, JsonSchema)]
pub struct Paging {
    /// `node` or `node.port`.
    node: String,
    /// How many rows to pass over.
    skip: Option<u64>,
    /// How many to give: 100 by default, and 1,000 at most.
    limit: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Tracing {
    /// `node` or `node.port`.
    node: String,
    /// From 1.
    row: u64,
}

pub async fn ports(State(server): State<Arc<Server>>, Named(key): Named<RunKey>) -> Reply<Json<Vec<KeptPort>>> {
    Ok(Json(KeptRun::open(&server.coordinator.ports, key).await?.ports()))
}

pub async fn page(
    State(server): State<Arc<Server>>,
    Named(key): Named<RunKey>,
    Parameters(Paging { node, skip, limit }): Parameters<Paging>,
) -> Reply<Json<RowPage>> {
    let mut kept = KeptRun::open(&server.coordinator.ports, key).await?;
    Ok(Json(kept.page(&node, skip.unwrap_or(0), limit.unwrap_or(100)).await?))
}

pub async fn trace(
    State(server): State<Arc<Server>>,
    Named(key): Named<RunKey>,
    Parameters(Tracing { node, row }): Parameters<Tracing>,
) -> Reply<Json<Trace>> {
    Ok(Json(KeptRun::open(&server.coordinator.ports, key).await?.trace(&node, row).await?))
}
