import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Activity } from "lucide-react";
import { Link, useSearchParams } from "react-router";
import { api, messageOf, unwrap } from "../api/client";
import { useProject } from "../shell/session";
import { Loaded } from "../table/Loaded";
import { OpenableRows } from "../table/OpenableRows";
import { PAGE_SIZE, Pager, skipOf } from "../table/Pager";
import { Banner, Empty, formatCount, Page, plural, Table, type Column } from "../ui";
import { failedRowsOf, type Run } from "./run";
import "./runs.css";
import { Elapsed, StatusBadge } from "./Status";
import { formatMoment } from "./time";

export default function RunsPage() {
  const { project, base } = useProject();
  const [search, setSearch] = useSearchParams();
  const skip = skipOf(search);
  const params = { path: { project }, query: { skip, limit: PAGE_SIZE + 1 } };
  const query = useQuery({
    queryKey: ["runs", project, skip],
    queryFn: ({ signal }) => unwrap(api.GET("/api/v1/projects/{project}/runs", { params, signal })),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => (state.data?.some((run) => run.status === "running") ? 1000 : 4000),
  });
  return (
    <Page title="Runs" description="Every run of this project, the latest first.">
      {query.isRefetchError && <Banner tone="warning">This list may be out of date. {messageOf(query.error)}</Banner>}
      <Loaded query={query}>
        {(runs) =>
          runs.length === 0 && skip === 0 ? (
            <Empty
              icon={Activity}
              title="No runs yet"
              action={<Link to={`${base}/pipelines`}>Go to the pipelines</Link>}
            >
              Open a pipeline and press Run. Runs from the command line show here too.
            </Empty>
          ) : (
            <>
              <OpenableRows>
                <Table
                  label="Runs"
                  columns={columns(base)}
                  rows={runs.slice(0, PAGE_SIZE)}
                  rowKey={(run) => run.run_id}
                />
              </OpenableRows>
              <Pager skip={skip} given={runs.length} onSkip={(to) => setSearch(to > 0 ? { skip: String(to) } : {})} />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}

const columns = (base: string): Column<Run>[] => [
  {
    header: "Pipeline",
    cell: (run) => (
      <Link className="run-name" to={`${base}/runs/${run.run_id}`} data-open>
        {run.pipeline}
        <span className="note mono">{run.run_id}</span>
      </Link>
    ),
  },
  { header: "Status", cell: (run) => <StatusBadge status={run.status} /> },
  { header: "Result", cell: (run) => <Result run={run} /> },
  { header: "Started", cell: (run) => <time dateTime={run.started_at}>{formatMoment(run.started_at)}</time> },
  {
    header: "Duration",
    align: "right",
    cell: (run) => (
      <span className="unbroken">
        <Elapsed run={run} />
      </span>
    ),
  },
];

function Result({ run }: { run: Run }) {
  if (run.status === "failed" && run.error) {
    return (
      <span className="run-result truncate" title={run.error.message}>
        {run.error.node && <span className="muted">{run.error.node}: </span>}
        {run.error.cause}
      </span>
    );
  }
  const nodes = Object.entries(run.nodes);
  const active = nodes.find(([, node]) => node.status === "running" || node.status === "stopped");
  const loaded = nodes.findLast(([, node]) => node.type === "load" && node.rows_out > 0);
  const [name, node] = active ?? loaded ?? nodes.findLast(([, node]) => node.rows_out > 0) ?? [];
  const failed = failedRowsOf(run);
  const rows = !node
    ? "No rows"
    : active && node.rows_expected
      ? `${formatCount(node.rows_in)} of ${plural(node.rows_expected, "row")}`
      : plural(node.rows_out, "row");
  return (
    <span className="run-result truncate">
      {rows} {name && <span className="muted">at {name}</span>}
      {failed > 0 && <span className="danger-text"> · {formatCount(failed)} failed</span>}
    </span>
  );
}
