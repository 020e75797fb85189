import { TextInput, type TextInputProps } from "@mantine/core";

const LONGEST = 2000;

/** What a person may add to a decision. */
export function NoteField(props: TextInputProps) {
  return <TextInput description="Optional. It goes into the audit trail." maxLength={LONGEST} {...props} />;
}

/** Why a call is rejected. */
export function ReasonField(props: TextInputProps) {
  const description = "Optional. The agent reads it, and may tell its user. It also goes into the audit trail.";
  return <NoteField label="Reason" description={description} data-autofocus {...props} />;
}
