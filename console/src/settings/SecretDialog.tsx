import { Button, Group, Modal, Stack, Text, TextInput } from "@mantine/core";
import { useClipboard } from "@mantine/hooks";
import { Check, Copy } from "lucide-react";

/** Only its own button closes it, since what it shows cannot be had again. */
export function SecretDialog({ title, secret, onClose }: { title: string; secret: string; onClose: () => void }) {
  const clipboard = useClipboard();
  return (
    <Modal
      opened
      title={title}
      size="lg"
      onClose={onClose}
      closeOnClickOutside={false}
      closeOnEscape={false}
      withCloseButton={false}
    >
      <Stack>
        <Text>Copy it now. It is shown only this once.</Text>
        <TextInput
          aria-label="Secret"
          readOnly
          data-autofocus
          value={secret}
          styles={{ input: { fontFamily: "var(--mono)" } }}
          error={clipboard.error && "The browser would not copy it. Select it and copy it yourself."}
          onFocus={(event) => event.currentTarget.select()}
        />
        <Group justify="flex-end" gap="xs">
          <Button
            variant="default"
            leftSection={clipboard.copied ? <Check size={14} /> : <Copy size={14} />}
            onClick={() => clipboard.copy(secret)}
          >
            {clipboard.copied ? "Copied" : "Copy"}
          </Button>
          {/* Not by the second half of a double click on the button that stood here before. */}
          <Button onClick={(event) => event.detail < 2 && onClose()}>Done</Button>
        </Group>
      </Stack>
    </Modal>
  );
}
