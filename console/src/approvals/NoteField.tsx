import { TextInput, type TextInputProps } from "@mantine/core";

const LONGEST = 2000;

/** What a person may add to a decision. */
export function NoteField(props: TextInputProps) {
  return <TextInput description="Optional. It goes into the audit trail." maxLength={LONGEST} {...props} />;
}
