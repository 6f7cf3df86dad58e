/** The pipelines and files that the server keeps. */

import { api, projectPath, request, unwrap } from "../api/client";
import { queryClient } from "../api/queryClient";

const PIPELINE = "/api/v1/projects/{project}/pipelines/{name}";

export const editorUrl = (base: string, file: string): string => `${base}/pipelines/${encodeURIComponent(file)}`;
export const isPipeline = (path: string): boolean => /^[^/]+\.ya?ml$/.test(path);
export const contentPath = (project: string, path: string): string =>
  `${projectPath(project)}/files/content?path=${encodeURIComponent(path)}`;

/** The part of a list that is asked for. By default, all of it. */
export interface Listing {
  text?: string;
  skip?: number;
  limit?: number;
}

export const pipelinesQuery = (project: string, query: Listing = {}) => ({
  queryKey: ["pipelines", project, query],
  queryFn: () => unwrap(api.GET("/api/v1/projects/{project}/pipelines", { params: { path: { project }, query } })),
});

export const filesQuery = (project: string, query: Listing = {}) => ({
  queryKey: ["files", project, query],
  queryFn: () => unwrap(api.GET("/api/v1/projects/{project}/files", { params: { path: { project }, query } })),
});

export function fetchPipeline(project: string, name: string) {
  return unwrap(api.GET(PIPELINE, { params: { path: { project, name } } }));
}

/** With no revision, it must be new. */
export function savePipeline(project: string, name: string, text: string, revision: string | null) {
  const signal = AbortSignal.timeout(30_000);
  return unwrap(api.PUT(PIPELINE, { params: { path: { project, name } }, body: { text, revision }, signal }));
}

/** With a revision, a newer save is not deleted. */
export async function deletePipeline(project: string, name: string, revision?: string): Promise<void> {
  await unwrap(api.DELETE(PIPELINE, { params: { path: { project, name }, query: { revision } } }));
}

export async function putFile(project: string, path: string, content: Blob, replaces: boolean): Promise<void> {
  await request(`${contentPath(project, path)}&replace=${replaces}`, {
    method: "PUT",
    body: content,
    headers: { "Content-Type": "application/octet-stream" },
  });
}

/** Preflight reads the files too, so all that is shown is asked for again. */
export function folderChanged(): Promise<void> {
  return queryClient.invalidateQueries({
    predicate: ({ queryKey }) => /^(pipelines|files|check)$/.test(String(queryKey[0])),
  });
}
