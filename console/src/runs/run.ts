/** The run of the page, and the queries that follow it. */

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { createContext, use } from "react";
import { api, projectPath, unwrap, type Schemas } from "../api/client";
import { useProject } from "../shell/session";

export type Run = Schemas["RunView"];
export type NodeView = Schemas["NodeView"];
export interface RunPath {
  project: string;
  run: string;
}

export const RUN = "/api/v1/projects/{project}/runs/{run}";
const STATUS_EVERY = 400;
const DETAILS_EVERY = 1000;

export const RunContext = createContext<Run | undefined>(undefined);

export function useRun(): Run {
  const run = use(RunContext);
  if (!run) throw new Error("This part needs a run.");
  return run;
}

export const runKey = ({ project, run }: RunPath) => ["run", project, run];
export const pathOf = (run: Run): RunPath => ({ project: run.project, run: run.run_id });
export const urlOf = ({ project, run }: RunPath): string => `${projectPath(project)}/runs/${encodeURIComponent(run)}`;

/** A node may be called `constructor`. */
export const nodeOf = (run: Run, name: string): NodeView | undefined =>
  Object.hasOwn(run.nodes, name) ? run.nodes[name] : undefined;

/** A row that fails inside one of these may fail there too, and is still one row. */
const RUN_OTHERS = ["loop", "sub_workflow"];

export function failedRowsOf(run: Run): number {
  const nodes = Object.values(run.nodes);
  const own = nodes.reduce((sum, node) => sum + (RUN_OTHERS.includes(node.type) ? 0 : node.rows_failed), 0);
  return Math.max(own, ...nodes.map((node) => node.rows_failed));
}

/** It asks, and holds no stream: a browser gives a server six connections for all of its tabs. */
export function useLiveRun(id: string) {
  const path = { project: useProject().project, run: id };
  return useQuery({
    queryKey: runKey(path),
    queryFn: ({ signal }) => unwrap(api.GET(RUN, { params: { path }, signal })),
    refetchInterval: ({ state }) => state.data?.status === "running" && STATUS_EVERY,
  });
}

/**
 * Some detail of the run. It is asked for again while the run goes on, and once more when it has ended.
 * Until then, and while another `page` loads, what was there stays.
 */
export function useDetail<Data>(
  name: string,
  page: unknown[],
  load: (path: RunPath, signal: AbortSignal) => Promise<Data>,
  { isLive = true } = {},
) {
  const run = useRun();
  return useQuery({
    queryKey: [...runKey(pathOf(run)), name, run.resumes, run.status, ...page],
    queryFn: ({ signal }) => load(pathOf(run), signal),
    placeholderData: keepPreviousData,
    refetchInterval: isLive && run.status === "running" && DETAILS_EVERY,
    gcTime: 30_000,
  });
}
