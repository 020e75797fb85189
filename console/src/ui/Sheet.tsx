import { Drawer, Stack } from "@mantine/core";
import type { ReactNode } from "react";
import { useReturnFocus } from "./focus";

/** Detail beside a list. Draw it only while it is open. */
export function Sheet({ title, onClose, children }: { title: ReactNode; onClose: () => void; children: ReactNode }) {
  useReturnFocus();
  return (
    <Drawer
      opened
      position="right"
      size={680}
      title={title}
      onClose={onClose}
      returnFocus={false}
      overlayProps={{ backgroundOpacity: 0.3 }}
    >
      <Stack gap="lg" role="group" aria-label="Details" tabIndex={0}>
        {children}
      </Stack>
    </Drawer>
  );
}
