import "./lists.css";

import { Download, FolderOpen, Trash2 } from "lucide-react";
import { useState, type DragEvent } from "react";
import { Link } from "react-router";
import { download, messageOf, request, type Schemas } from "../api/client";
import { useProject } from "../shell/session";
import { Banner, ConfirmDialog, Empty, formatBytes, IconButton, Page, Table, toast } from "../ui";
import { Modified, SearchedList, useList } from "./lists";
import { contentPath, editorUrl, filesQuery, folderChanged, isPipeline } from "./saved";
import { useUploads } from "./uploads";

export default function FilesPage() {
  const { project, base, canRun } = useProject();
  const list = useList(
    (listing) => filesQuery(project, listing),
    ({ files }) => files,
  );
  const uploads = useUploads();
  const [folder, setFolder] = useState("");
  const [doomed, setDoomed] = useState<string>();

  async function remove(path: string) {
    await request(contentPath(project, path), { method: "DELETE" });
    toast(`Deleted ${path}`);
    await folderChanged();
  }

  function drop(event: DragEvent) {
    event.preventDefault();
    if (canRun) void uploads.upload([...event.dataTransfer.files], folder);
  }

  const fetchFile = (path: string) =>
    download(contentPath(project, path), path).catch((failure) => toast(messageOf(failure), "danger"));
  const actionsOf = ({ path }: Schemas["ProjectFile"]) => (
    <div className="row-actions">
      <IconButton icon={Download} size="small" label={`Download ${path}`} onClick={() => void fetchFile(path)} />
      {canRun && <IconButton icon={Trash2} size="small" label={`Delete ${path}`} onClick={() => setDoomed(path)} />}
    </div>
  );
  const actions = canRun && (
    <>
      <input
        aria-label="Folder to upload into"
        placeholder="Folder (optional)"
        value={folder}
        onChange={(event) => setFolder(event.target.value)}
      />
      {uploads.button("Upload", "primary", (files) => uploads.upload(files, folder))}
    </>
  );

  return (
    <div className="grow" onDragOver={(event) => event.preventDefault()} onDrop={drop}>
      <Page
        title="Files"
        description="What the project’s pipelines can read. A Source names a file by its path."
        actions={actions}
      >
        {list.query.data?.has_more && (
          <Banner>The project has more files than are listed here. Pipelines can read them all.</Banner>
        )}
        {list.isEmpty && (
          <div className="card">
            <Empty icon={FolderOpen} title="No files yet">
              {canRun && "Upload CSV, JSON, Excel or Parquet files, or drop them on this page."}
            </Empty>
          </div>
        )}
        {!list.isEmpty && (
          <SearchedList what="files" list={list}>
            {(rows) => (
              <Table
                label="Files"
                rows={rows}
                rowKey={(file) => file.path}
                columns={[
                  {
                    header: "Path",
                    cell: ({ path }) => (isPipeline(path) ? <Link to={editorUrl(base, path)}>{path}</Link> : path),
                  },
                  { header: "Size", align: "right", cell: (file) => formatBytes(file.size) },
                  { header: "Changed", cell: (file) => <Modified at={file.modified_at} /> },
                  { header: <span className="visually-hidden">Actions</span>, cell: actionsOf },
                ]}
              />
            )}
          </SearchedList>
        )}
        {doomed !== undefined && (
          <ConfirmDialog
            title={`Delete ${doomed}?`}
            action="Delete"
            danger
            onConfirm={() => remove(doomed)}
            onClose={() => setDoomed(undefined)}
          >
            This cannot be undone. A pipeline that reads it will no longer run.
          </ConfirmDialog>
        )}
        {uploads.dialog}
      </Page>
    </div>
  );
}
