//! What the coordinator reads from the call journal: each call's latest entry, and who has sent writes.

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt, future};
use rowcrew_contract::Result;
use rowcrew_contract::format::Format;
use rowcrew_contract::ids::RunKey;
use rowcrew_contract::journal::{CallState, Entry, Folded, Reply, Segment};
use rowcrew_contract::ports::{Page, Ports};

use crate::Coordinator;

impl Coordinator {
    pub(crate) async fn has_sent(&self, run: &RunKey, site: &str) -> Result<bool> {
        let may_have_left = |entry: Entry| {
            future::ready(!matches!(
                entry.state,
                CallState::Cleared | CallState::Ended { reply: Reply::NotSent(_), .. }
            ))
        };
        self.calls(run, site).try_any(may_have_left).await
    }

    /// Each call's latest entry, in order. Only overlapping pages are held.
    pub(crate) fn calls(&self, run: &RunKey, site: &str) -> BoxStream<'static, Result<Entry>> {
        let (ports, run, site) = (self.ports.clone(), run.clone(), site.to_owned());
        let entries = async move {
            let pages = overlapping(ports.state.pages(&run, &site, None).await?);
            let folded = stream::iter(pages).then(move |pages| fold(ports.clone(), run.clone(), pages));
            Result::<_>::Ok(folded.map_ok(|folded| stream::iter(folded.into_entries().map(Result::Ok))).try_flatten())
        };
        stream::once(entries).try_flatten().boxed()
    }
}

/// Groups pages, which are in order, so that no row is in two groups.
fn overlapping(pages: Vec<Page>) -> Vec<Vec<Page>> {
    let (mut groups, mut reach) = (Vec::<Vec<Page>>::new(), bytes::Bytes::new());
    for page in pages {
        let overlaps = page.first <= reach;
        reach = reach.max(page.last.clone());
        match groups.last_mut().filter(|_| overlaps) {
            Some(group) => group.push(page),
            None => groups.push(vec![page]),
        }
    }
    groups
}

async fn fold(ports: Ports, run: RunKey, pages: Vec<Page>) -> Result<Folded> {
    let mut folded = Folded::default();
    for page in pages {
        for segment in page.segments {
            let Segment(entries) = Segment::decode(&ports.blobs.fetch(&run, &segment).await?)?;
            entries.into_iter().for_each(|entry| folded.add(entry));
        }
    }
    Ok(folded)
}
