import { Button, Radio, Stack, Text } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { CheckCheck } from "lucide-react";
import { useState } from "react";
import { useAction } from "@/api/action";
import { api, byId, reply, type Schema } from "@/api/client";
import { usePages } from "@/api/pages";
import { Name, Untrusted } from "@/text/Untrusted";
import { Value } from "@/text/Value";
import { PagedTable } from "@/ui/DataTable";
import { FormDialog } from "@/ui/FormDialog";
import { Link } from "@/ui/Link";
import { Panel } from "@/ui/Panel";
import { Empty } from "@/ui/states";
import { Timestamp } from "@/ui/Time";
import { NoteField } from "./NoteField";

type Call = Schema["UnknownCall"];

function ResolveDialog({ call, onClose }: { call: Call; onClose: () => void }) {
  const [found, setFound] = useState("");
  const [note, setNote] = useInputState("");
  const status = found === "executed" ? "executed" : "failed";
  const resolve = useAction(
    () => reply(api.POST("/v1/calls/{id}/resolve", { ...byId(call.id), body: { status, note: note.trim() || null } })),
    { changes: ["calls"], done: "Outcome recorded.", then: onClose },
  );
  return (
    <FormDialog title="Record what happened" verb="Record outcome" disabled={!found} action={resolve} onClose={onClose}>
      <Text>
        Look in the system behind <Name>{call.tool}</Name> for the call of <Timestamp at={call.created_at} />. Nothing
        is run either way.
      </Text>
      {call.tool !== null && (
        <div role="group" aria-label="Arguments">
          <Value value={call.arguments} />
        </div>
      )}
      <Radio.Group label="What you found" value={found} onChange={setFound}>
        <Stack gap={8} mt={6}>
          <Radio value="executed" label="It took effect" data-autofocus />
          <Radio value="failed" label="It did not take effect" />
        </Stack>
      </Radio.Group>
      <NoteField label="Note" value={note} onChange={setNote} />
    </FormDialog>
  );
}

export function UnknownCalls() {
  const [resolving, setResolving] = useState<Call>();
  const calls = usePages(["calls"], (cursor) => reply(api.GET("/v1/calls", { params: { query: { cursor } } })));
  return (
    <Panel
      flush
      title="Calls with an unknown outcome"
      about="They were sent, but no answer came. The gate never sends a call twice, so a person must look."
    >
      <PagedTable
        label="Calls with an unknown outcome"
        pages={calls}
        rowKey={(call) => call.id}
        empty={<Empty icon={CheckCheck} title="Every call's outcome is known" />}
        columns={[
          { header: "Tool", cell: (call) => <Name>{call.tool}</Name> },
          {
            header: "Arguments",
            kind: "wide",
            cell: (call) =>
              call.tool === null ? <span className="muted">Expired</span> : <Value value={call.arguments} />,
          },
          { header: "Agent", cell: (call) => <Untrusted>{call.agent}</Untrusted> },
          { header: "Sent", cell: (call) => <Timestamp at={call.created_at} /> },
          {
            header: "Conversation",
            cell: (call) => (
              <Link to="/conversations/" params={{ id: call.conversation }}>
                Open
              </Link>
            ),
          },
          {
            header: "Actions",
            kind: "actions",
            cell: (call) => (
              <Button size="compact-sm" variant="default" onClick={() => setResolving(call)}>
                Resolve
              </Button>
            ),
          },
        ]}
      />
      {resolving && <ResolveDialog call={resolving} onClose={() => setResolving(undefined)} />}
    </Panel>
  );
}
