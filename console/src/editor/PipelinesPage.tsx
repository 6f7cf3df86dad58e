import "./lists.css";

import { Copy, Download, Plus, TextCursorInput, Trash2, Workflow } from "lucide-react";
import { useState } from "react";
import { Link, useNavigate } from "react-router";
import { messageOf, saveAs, type Schemas } from "../api/client";
import { useProject, useSession } from "../shell/session";
import { Badge, Button, ConfirmDialog, Empty, IconButton, Page, Table, toast } from "../ui";
import { Modified, SearchedList, useList } from "./lists";
import { copyNameOf, NameDialog, stemOf } from "./NameDialog";
import { deletePipeline, editorUrl, fetchPipeline, folderChanged, pipelinesQuery, savePipeline } from "./saved";
import { readStash, writeStash } from "./stash";
import { useUploads } from "./uploads";

type Entry = Schemas["PipelineEntry"];

export default function PipelinesPage() {
  const { project, base, canRun } = useProject();
  const { account } = useSession();
  const navigate = useNavigate();
  const uploads = useUploads();
  const list = useList(
    (listing) => pipelinesQuery(project, listing),
    (pipelines) => pipelines,
  );
  const [naming, setNaming] = useState<{ like?: string }>();
  const [renaming, setRenaming] = useState<string>();
  const [doomed, setDoomed] = useState<string>();

  async function create(file: string, like: string | undefined) {
    const { getIn, setIn } = await import("../pipeline/document");
    const text = like === undefined ? "" : (await fetchPipeline(project, like)).text;
    // Runs and caches go by this name, so a copy needs its own. With none, it has its file's.
    const isNamed = like === undefined || getIn(text, ["name"]) !== undefined;
    await savePipeline(project, file, isNamed ? setIn(text, ["name"], stemOf(file)) : text, null);
    writeStash({ account, project, file }, undefined);
    await navigate(editorUrl(base, file));
  }

  async function rename(file: string, to: string) {
    const { text, revision } = await fetchPipeline(project, file);
    await savePipeline(project, to, text, null);
    await deletePipeline(project, file, revision);
    writeStash({ account, project, file: to }, readStash({ account, project, file }));
    writeStash({ account, project, file }, undefined);
    await folderChanged();
  }

  async function remove(file: string) {
    await deletePipeline(project, file);
    writeStash({ account, project, file }, undefined);
    toast(`Deleted ${file}`);
    await folderChanged();
  }

  function download(file: string) {
    fetchPipeline(project, file).then(
      ({ text }) => saveAs(new Blob([text]), file),
      (failure) => toast(messageOf(failure), "danger"),
    );
  }

  const describe = ({ file_name: file, name, description, nodes }: Entry) => (
    <>
      <div className="row">
        <Link to={editorUrl(base, file)}>{name}</Link>
        {nodes == null && <Badge tone="danger">Has errors</Badge>}
        {readStash({ account, project, file }) && <Badge tone="warning">Unsaved edits</Badge>}
      </div>
      {description && <div className="note">{description}</div>}
    </>
  );
  const actionsOf = ({ file_name: file }: Entry) => (
    <div className="row-actions">
      <IconButton icon={Download} size="small" label={`Download ${file}`} onClick={() => download(file)} />
      {canRun && (
        <IconButton icon={TextCursorInput} size="small" label={`Rename ${file}`} onClick={() => setRenaming(file)} />
      )}
      {canRun && (
        <IconButton icon={Copy} size="small" label={`Duplicate ${file}`} onClick={() => setNaming({ like: file })} />
      )}
      {canRun && <IconButton icon={Trash2} size="small" label={`Delete ${file}`} onClick={() => setDoomed(file)} />}
    </div>
  );
  const actions = canRun && (
    <>
      {uploads.button("Import", "secondary", uploads.upload)}
      <Button variant="primary" icon={Plus} onClick={() => setNaming({})}>
        New pipeline
      </Button>
    </>
  );

  return (
    <Page
      title="Pipelines"
      description="Draw one on the canvas, test it, and run it."
      actions={!list.isEmpty && actions}
    >
      {list.isEmpty && (
        <div className="card">
          <Empty icon={Workflow} title="No pipelines yet" action={actions}>
            A pipeline reads rows, looks them up or reshapes them, and writes them somewhere. It is kept as a YAML file.
          </Empty>
        </div>
      )}
      {!list.isEmpty && (
        <SearchedList what="pipelines" list={list}>
          {(rows) => (
            <Table
              label="Pipelines"
              rows={rows}
              rowKey={(row) => row.file_name}
              columns={[
                { header: "Name", cell: describe },
                { header: "File", cell: (row) => <span className="mono muted">{row.file_name}</span> },
                { header: "Nodes", align: "right", cell: (row) => row.nodes },
                { header: "Saved", cell: (row) => <Modified at={row.modified_at} /> },
                { header: <span className="visually-hidden">Actions</span>, cell: actionsOf },
              ]}
            />
          )}
        </SearchedList>
      )}
      {naming && (
        <NameDialog
          title={naming.like ? `Duplicate ${naming.like}` : "New pipeline"}
          action="Create"
          initial={naming.like && copyNameOf(naming.like)}
          onName={(file) => create(file, naming.like)}
          onClose={() => setNaming(undefined)}
        />
      )}
      {renaming !== undefined && (
        <NameDialog
          title={`Rename the file ${renaming}`}
          action="Rename"
          initial={stemOf(renaming)}
          onName={(file) => rename(renaming, file)}
          onClose={() => setRenaming(undefined)}
        />
      )}
      {doomed !== undefined && (
        <ConfirmDialog
          title={`Delete ${doomed}?`}
          action="Delete"
          danger
          onConfirm={() => remove(doomed)}
          onClose={() => setDoomed(undefined)}
        >
          This cannot be undone. Its runs stay.
        </ConfirmDialog>
      )}
      {uploads.dialog}
    </Page>
  );
}
