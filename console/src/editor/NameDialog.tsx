import { useState } from "react";
import { useProject } from "../shell/session";
import { AskDialog } from "./AskDialog";
import { usePaths } from "./paths";
import { isPipeline } from "./saved";

interface Props {
  title: string;
  action: string;
  initial?: string;
  onName: (file: string) => Promise<void>;
  onClose: () => void;
}

export const stemOf = (file: string): string => file.replace(/\.ya?ml$/, "");
export const copyNameOf = (file: string): string => `${stemOf(file)}-copy`;
const fileOf = (name: string) => (isPipeline(name) ? name : `${name}.yaml`);

/** Asks for the name of a pipeline that is not there yet. */
export function NameDialog({ onName, ...rest }: Props) {
  const [typed, setTyped] = useState(rest.initial ?? "");
  const paths = usePaths(useProject().project, typed && fileOf(typed));
  function objection(name: string) {
    if (!/^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_ .-]*$/u.test(name)) return "Use letters, digits, spaces, dots, _ and -.";
    return paths.includes(fileOf(name)) ? "A pipeline has this name already." : undefined;
  }
  return (
    <AskDialog
      {...rest}

      placeholder="score-customers"
      hint={(name) => `It is kept as the file ${fileOf(name || "NAME")}.`}
      objection={objection}
      onType={setTyped}
      onName={(name) => onName(fileOf(name))}
    />
  );
}
