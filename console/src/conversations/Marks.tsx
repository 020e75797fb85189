import { Group } from "@mantine/core";
import type { Schema } from "@/api/client";
import { Tag } from "@/ui/Tag";

/** What a conversation has been exposed to. */
export function Marks({ conversation }: { conversation: Schema["Conversation"] }) {
  return (
    <Group gap={4}>
      {conversation.tainted ? <Tag tone="warn">Tainted</Tag> : <Tag>Untainted</Tag>}
      {conversation.flagged > 0 && <Tag tone="bad">Flagged</Tag>}
      {conversation.private && <Tag tone="info">Read private data</Tag>}
    </Group>
  );
}
