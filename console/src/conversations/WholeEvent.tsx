import { Button, Group } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { api, reply } from "@/api/client";
import { Failure } from "@/ui/Notice";
import { CallEntry } from "./CallEntry";
import { ContentEntry } from "./ContentEntry";
import type { TimelineEvent } from "./events";

/** An event as its page gave it, until the reader asks for what the page left out. */
export function WholeEvent({ conversation, event: paged }: { conversation: string; event: TimelineEvent }) {
  const path = { id: conversation, seq: paged.seq };
  const whole = useQuery({
    queryKey: ["event", path],
    queryFn: () => reply(api.GET("/v1/conversations/{id}/events/{seq}", { params: { path } })),
    enabled: false,
    gcTime: 0,
  });
  const event = whole.data ?? paged;
  const rest = event.shortened && (
    <>
      <Group gap={8}>
        <span className="muted">This is large, and only a part is shown.</span>
        <Button size="compact-xs" variant="default" loading={whole.isFetching} onClick={() => whole.refetch()}>
          Open all of it
        </Button>
      </Group>
      <Failure error={whole.error} title="It could not be opened" />
    </>
  );
  return event.type === "call" ? (
    <CallEntry call={event} rest={rest} />
  ) : (
    <ContentEntry conversation={conversation} event={event} rest={rest} />
  );
}
