import type { ReactNode } from "react";
import { useAction } from "@/api/action";
import { FormDialog } from "./FormDialog";
import { sentence } from "./format";

const DONE = { revoke: "revoked", remove: "removed" };

interface Props {
  verb: keyof typeof DONE;
  noun: "grant" | "key" | "webhook";
  act: () => Promise<unknown>;
  onClose: () => void;
  /** What follows from it. */
  children: ReactNode;
}

/** Asks before ending something for good, and then has its listing read again. */
export function ConfirmDialog({ verb, noun, act, onClose, children }: Props) {
  const action = useAction(act, { changes: [`${noun}s`], done: `${sentence(noun)} ${DONE[verb]}.`, then: onClose });
  const Verb = sentence(verb);
  return (
    <FormDialog title={`${Verb} this ${noun}`} verb={`${Verb} ${noun}`} danger action={action} onClose={onClose}>
      {children}
    </FormDialog>
  );
}
