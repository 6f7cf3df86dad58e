//! A run's progress as server-sent events.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures::{StreamExt, stream};
use rowcrew_api::views::RunView;
use rowcrew_contract::Result;
use rowcrew_contract::ids::RunKey;
use rowcrew_contract::run::{Run, Status};

use super::Server;
use super::request::{Named, Reply};

/// How often the store is asked about a run that another coordinator drives.
const POLL: Duration = Duration::from_millis(100);
/// Lets a client tell a quiet run from a dead server.
const HEARTBEAT: Duration = Duration::from_secs(5);

pub async fn follow(State(server): State<Arc<Server>>, Named(key): Named<RunKey>) -> Reply<impl IntoResponse> {
    let (first, stop) = (server.run(&key).await?, server.stop.clone());
    // A failure ends the stream early, and the client learns its cause when it asks again.
    let later = stream::unfold((server, first.clone()), |(server, last)| async move {
        let run = if last.status == Status::Running { server.next_change(&last).await.ok()? } else { return None };
        Some((run.clone(), (server, run)))
    });
    let runs = stream::iter([first]).chain(later).take_until(stop.cancelled_owned());
    let events = runs.map(|run| Event::default().event("run").json_data(RunView::from(&run)));
    Ok(Sse::new(events).keep_alive(KeepAlive::new().interval(HEARTBEAT)))
}

impl Server {
    async fn next_change(&self, last: &Run) -> Result<Run> {
        loop {
            let driven = self.driven.get(&last.key).map(|reins| reins.progress);
            let is_news = |run: &Run| run != last && run.generation >= last.generation;
            if let Some(mut progress) = driven
                && let Ok(run) = progress.wait_for(is_news).await
            {
                return Ok(run.clone());
            }
            let run = self.run(&last.key).await?;
            if run != *last {
                if run.status == Status::Running {
                    tokio::time::sleep(POLL).await;
                }
                return Ok(run);
            }
            tokio::time::sleep(POLL).await;
        }
    }
}
