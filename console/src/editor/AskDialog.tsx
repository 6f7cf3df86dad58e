import { useId, useState, type ReactNode } from "react";
import { messageOf } from "../api/client";
import { Button, Dialog, Field } from "../ui";

interface Props {
  title: string;
  action: string;
  initial?: string;
  placeholder?: string;
  hint: (name: string) => ReactNode;
  objection: (name: string) => string | undefined;
  onType?: (name: string) => void;
  /** The dialog closes when it has succeeded, and shows what it throws. */
  onName: (name: string) => unknown;
  onClose: () => void;
}

/** Asks for a name. */
export function AskDialog(props: Props) {
  const { title, action, initial = "", placeholder, hint, objection, onType, onName, onClose } = props;
  const form = useId();
  const [typed, setTyped] = useState(initial);
  const [failure, setFailure] = useState<string>();
  const [busy, setBusy] = useState(false);
  const name = typed.trim();
  const objected = name === "" ? undefined : objection(name);

  async function submit() {
    setBusy(true);
    try {
      await onName(name);
      onClose();
    } catch (error) {
      setFailure(messageOf(error));
    }
    setBusy(false);
  }

  const footer = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button type="submit" form={form} variant="primary" busy={busy} disabled={name === "" || objected !== undefined}>
        {action}
      </Button>
    </>
  );
  return (
    <Dialog title={title} footer={footer} onClose={onClose}>
      <form
        id={form}
        onSubmit={(event) => {
          event.preventDefault();
          void submit();
        }}
      >
        <Field
          label="Name"
          data-autofocus
          {...{ placeholder, value: typed, hint: hint(name), error: busy ? undefined : (objected ?? failure) }}
          onFocus={(event) => event.target.select()}
          onChange={(event) => {
            setTyped(event.target.value);
            setFailure(undefined);
            onType?.(event.target.value.trim());
          }}
        />
      </form>
    </Dialog>
  );
}
