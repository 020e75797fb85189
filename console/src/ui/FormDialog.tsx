import { Button, Group, Modal, Stack } from "@mantine/core";
import { getHotkeyHandler } from "@mantine/hooks";
import type { ReactNode } from "react";
import { useReturnFocus } from "./focus";
import { Failure } from "./Notice";

interface Props {
  title: string;
  /** The words on the button that does it. */
  verb: string;
  action: { mutate: () => void; isPending: boolean; error: Error | null };
  onClose: () => void;
  danger?: boolean;
  disabled?: boolean;
  size?: "md" | "lg";
  cancel?: string;
  /** Stands at the left of the buttons. */
  aside?: ReactNode;
  children: ReactNode;
}

/** Asks before acting, and stays open, with what was typed, if the action fails. Draw it only while it is open. */
export function FormDialog({ title, verb, action, onClose, danger, disabled, size, cancel, aside, children }: Props) {
  useReturnFocus();
  const submitWithKeys = getHotkeyHandler([
    ["mod+Enter", (event) => (event.target as HTMLInputElement).form?.requestSubmit()],
  ]);
  return (
    <Modal opened title={title} size={size} onClose={onClose} closeOnClickOutside={false} returnFocus={false}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!disabled && !action.isPending) action.mutate();
        }}
      >
        <Stack gap="md" onKeyDown={submitWithKeys}>
          {children}
          <Failure error={action.error} />
          <Group gap="xs" justify="flex-end">
            {aside}
            <Button variant="default" onClick={onClose}>
              {cancel ?? "Cancel"}
            </Button>
            <Button type="submit" color={danger ? "red" : undefined} disabled={disabled} loading={action.isPending}>
              {verb}
            </Button>
          </Group>
        </Stack>
      </form>
    </Modal>
  );
}
