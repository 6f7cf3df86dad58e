import { useLatest } from "../../code/latest";
import { usePaths } from "../../editor/paths";
import { useUploads } from "../../editor/uploads";
import { Button } from "../../ui";
import { useDraft } from "../draft";
import { TextInput } from "./basic";
import { CodeInput } from "./CodeInput";
import type { ControlProps } from "./props";

const MOST_SHOWN = 6;

/** A path among the project's files, or on the server of the node's connection. */
export function FilePicker(props: ControlProps) {
  const { project, fileName } = useDraft();
  const latest = useLatest(props);
  const uploads = useUploads();
  const wantsPipeline = props.setting.marks.editor === "pipeline";
  const typed = typeof props.value === "string" ? props.value.trim() : "";
  const found = usePaths(project, typed || (wantsPipeline ? ".y" : ""));
  if (props.siblings.has("connection")) return <CodeInput {...props} />;

  async function upload(chosen: File[]) {
    const [path] = await uploads.upload(chosen);
    if (path !== undefined) latest.current.onChange(path);
  }
  const paths = found.filter((path) => /\.ya?ml$/.test(path) === wantsPipeline && path !== fileName);
  return (
    <>
      <div className="beside">
        {props.setting.text ? <CodeInput {...props} values={paths} /> : <TextInput {...props} suggestions={paths} />}
        {!wantsPipeline && uploads.button("Upload", "secondary", upload)}
      </div>
      {props.isNeeded && props.value == null && paths.length > 0 && (
        <div className="row wrap">
          <span className="note">In this project:</span>
          {paths.slice(0, MOST_SHOWN).map((path) => (
            <Button key={path} size="small" onClick={() => props.onChange(path)}>
              {path}
            </Button>
          ))}
        </div>
      )}
      {uploads.dialog}
    </>
  );
}
