//! Pages through the rows that a run has kept and traces them, for the commands and the HTTP API alike.

mod port;

use rowcrew_api::kept::{KeptPort, RowPage, Trace, TracedRow};
use rowcrew_contract::graph::Content;
use rowcrew_contract::ids::RunKey;
use rowcrew_contract::ports::Ports;
use rowcrew_contract::run::Launch;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_plan::Program;
use rowcrew_rows::links::{port_slot, trail};

use self::port::Port;
use crate::launch::not_found;

const LARGEST_PAGE: u64 = 1000;
const MOST_TRACED: usize = 1000;
const MAIN_PORT: &str = "out";

pub struct KeptRun {
    key: RunKey,
    launch: Launch,
    /// In the pipeline's order.
    ports: Vec<Port>,
}

impl KeptRun {
    /// It reads the records of the run's tasks, and no row.
    pub async fn open(stores: &Ports, key: RunKey) -> Result<Self> {
        let run = stores.state.run(&key).await?.ok_or_else(|| not_found(&key))?;
        let launch = if run.keeps_rows && !run.purged { stores.state.launch(&key).await? } else { None };
        let launch = launch.ok_or_else(|| {
            let why = if run.keeps_rows { "its retention has ended" } else { "it was not asked to" };
            Error::new(Code::RowsNotKept, format!("the run `{}` has kept no rows: {why}", key.id))
                .mend("make a new one with `rowcrew run --keep-rows`")
        })?;
        let (mut records, mut ports) = (stores.state.task_records(&key).await?, Vec::new());
        records.sort_by_key(|record| record.start);
        for stage in &launch.graph.stages {
            // Rows behind a task that has not finished have no number yet.
            let own = records.iter().filter(|record| record.stage == stage.fingerprint);
            let finished = own.scan(0, |next, record| {
                let is_next = std::mem::replace(next, record.start + record.length.max(1)) == record.start;
                record.finished.as_ref().filter(|_| is_next)
            });
            for (at, output) in stage.outputs.iter().enumerate() {
                let Content::Kept(port) = &output.content else { continue };
                let parts = finished.clone().filter_map(|finished| finished.outputs.get(at)).flatten().cloned();
                ports.push(Port::new(stores.blobs.clone(), key.clone(), &output.node, port, parts));
            }
        }
        ports.sort_by_key(|port| launch.graph.nodes.iter().position(|node| node.name == port.view.node));
        Ok(Self { key, launch, ports })
    }

    pub fn ports(&self) -> Vec<KeptPort> {
        self.ports.iter().map(|port| port.view.clone()).collect()
    }

    /// Up to `most` rows after the first `skip`. It reads only the parts that hold them.
    pub async fn page(&mut self, node: &str, skip: u64, most: u64) -> Result<RowPage> {
        let at = self.find(node)?;
        let port = &mut self.ports[at];
        let mut page = RowPage { of: port.view.clone(), types: Default::default(), page: Vec::new() };
        for index in skip..port.view.rows.min(skip.saturating_add(most.min(LARGEST_PAGE))) {
            let row = port.row(index).await?;
            for column in row.schema.columns.iter() {
                page.types.entry(column.name.clone()).or_insert_with(|| column.ty.to_string());
            }
            page.page.push(port::view(index, &row)?);
        }
        Ok(page)
    }

    /// `row` counts from 1.
    pub async fn trace(&mut self, node: &str, row: u64) -> Result<Trace> {
        let at = self.find(node)?;
        let rows = self.ports[at].view.rows;
        if !(1..=rows).contains(&row) {
            let error = Error::new(Code::RowNotFound, format!("`{node}` has no row {row}: it gave {rows}"));
            return Err(if rows == 0 { error } else { error.mend(format!("give a number from 1 to {rows}")) });
        }
        let (mut open, mut traced) = (vec![(0, at, row - 1)], Vec::new());
        while let Some((depth, at, index)) = open.pop() {
            let row = self.ports[at].row(index).await?;
            let (mut parents, mut has_more_parents) = trail::parents(row.positions.link(0));
            if parents.len() > 1 && traced.len() + open.len() + parents.len() > MOST_TRACED {
                (parents, has_more_parents) = (parents[..1].to_vec(), true);
            }
            let mut found = Vec::new();
            for (slot, position) in parents {
                match self.locate(slot, position).await? {
                    Some(parent) => found.push(parent),
                    None => has_more_parents = true,
                }
            }
            found.sort_unstable();
            open.extend(found.into_iter().rev().map(|(at, index)| (depth + 1, at, index)));
            let (KeptPort { node, port, .. }, shown) = (self.ports[at].view.clone(), port::view(index, &row)?);
            traced.push(TracedRow { depth, node, port, row: shown.row, values: shown.values, has_more_parents });
        }
        Ok(Trace { rows: traced })
    }

    async fn locate(&mut self, slot: u32, position: &[u8]) -> Result<Option<(usize, u64)>> {
        let at = self.ports.iter().position(|port| port_slot(&port.view.node, &port.view.port) == slot);
        let Some(at) = at else { return Ok(None) };
        Ok(self.ports[at].index_of(position).await?.map(|index| (at, index)))
    }

    /// By `node` or `node.port`.
    fn find(&self, named: &str) -> Result<usize> {
        let place = |(node, port): (&str, &str)| {
            self.ports.iter().position(|kept| kept.view.node == node && kept.view.port == port)
        };
        if let Some(at) = place(named.split_once('.').unwrap_or((named, MAIN_PORT))) {
            return Ok(at);
        }
        // The rows of a node that only writes are those that it is given.
        let program = Program::of_launch(&self.key, &self.launch)?;
        let writer = program.nodes.iter().find(|node| node.name == named && node.ports.is_empty());
        if let Some([input]) = writer.map(|node| &node.inputs[..])
            && let Some(at) = place((&program.nodes[input.node].name, program.nodes[input.node].port_name(input.port)))
        {
            return Ok(at);
        }
        let known: Vec<String> = self.ports.iter().map(|kept| name_of(&kept.view.node, &kept.view.port)).collect();
        let mut error = Error::unknown(Code::UnknownNode, "node or port", named, known.iter().map(String::as_str));
        error.cause = format!("the run has kept no rows of `{named}`");
        Err(error)
    }
}

/// As `from` names a port.
pub fn name_of(node: &str, port: &str) -> String {
    if port == MAIN_PORT { node.to_owned() } else { format!("{node}.{port}") }
}
