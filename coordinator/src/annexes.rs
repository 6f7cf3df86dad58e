//! Keeps a driven run's annexes up to date. Each is stored whole, so the larger it is, the more seldom.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use rowcrew_contract::Result;
use rowcrew_contract::annex::{Annex, FailedRows, Outline};
use rowcrew_contract::ports::Ports;
use rowcrew_contract::run::{Launch, Run, Submission};
use rowcrew_contract::timing::{Series, Timed};
use tokio::time::Instant;

const SHORTEST_REST: Duration = Duration::from_millis(900);
const BYTES_A_SECOND: f64 = 20_000.0;
/// A report that comes twice does so within this many others.
const REPORTS_REMEMBERED: usize = 512;

type Entry = (String, Bytes);

pub(crate) struct Annexes {
    /// Until it is stored.
    outline: Option<Outline>,
    series: Series,
    has_new_calls: bool,
    seen: VecDeque<u64>,
    /// `None` until this driver has replaced what an earlier one may have stored.
    failures_stored: Option<usize>,
    series_rest: Rest,
    failures_rest: Rest,
}

/// Until when an annex is not stored again.
struct Rest(Instant);

impl Annexes {
    pub async fn open(ports: &Ports, run: &Run, launch: &Launch) -> Result<Self> {
        let is_new = run.generation == 1 && run.nodes.is_empty();
        let series = if is_new { None } else { ports.state.annex(&run.key).await? };
        Ok(Self {
            outline: Some(outline_of(&launch.submission)),
            series: series.unwrap_or_default(),
            has_new_calls: false,
            seen: VecDeque::new(),
            failures_stored: is_new.then_some(0),
            series_rest: Rest(Instant::now()),
            failures_rest: Rest(Instant::now()),
        })
    }

    pub fn take_calls(&mut self, timed: Option<Timed>) {
        let Some(Timed { id, nodes }) = timed.filter(|timed| !self.seen.contains(&timed.id)) else { return };
        self.seen.push_front(id);
        self.seen.truncate(REPORTS_REMEMBERED);
        self.series.add(nodes);
        self.has_new_calls = true;
    }

    /// Those that have changed, and have rested.
    pub fn due(&mut self, failures: &FailedRows) -> Vec<Entry> {
        self.changed(failures, Rest::is_over)
    }

    pub fn last(&mut self, failures: &FailedRows) -> Vec<Entry> {
        self.changed(failures, |_| true)
    }

    fn changed(&mut self, failures: &FailedRows, is_due: fn(&Rest) -> bool) -> Vec<Entry> {
        let mut entries = Vec::from_iter(self.outline.take().map(|outline| outline.entry()));
        if self.has_new_calls && is_due(&self.series_rest) {
            self.has_new_calls = false;
            entries.push(self.series_rest.begin(&self.series));
        }
        if self.failures_stored != Some(failures.count()) && is_due(&self.failures_rest) {
            self.failures_stored = Some(failures.count());
            entries.push(self.failures_rest.begin(failures));
        }
        entries
    }
}

impl Rest {
    fn is_over(&self) -> bool {
        Instant::now() >= self.0
    }

    fn begin(&mut self, annex: &impl Annex) -> Entry {
        let entry = annex.entry();
        self.0 = Instant::now() + SHORTEST_REST.max(Duration::from_secs_f64(entry.1.len() as f64 / BYTES_A_SECOND));
        entry
    }
}

pub(crate) fn outline_of(Submission { path, text, params, .. }: &Submission) -> Outline {
    let file_name = path.rsplit('/').next().unwrap_or_default().to_owned();
    Outline { file_name, text: text.clone(), params: params.clone() }
}
