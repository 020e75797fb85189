import { Checkbox, NativeSelect, Stack, Text, TextInput } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { useState } from "react";
import { useAction } from "@/api/action";
import { api, byId, reply, type Schema } from "@/api/client";
import { useMay } from "@/session/session";
import { Name } from "@/text/Untrusted";
import { ConfirmDialog } from "@/ui/ConfirmDialog";
import { FormDialog } from "@/ui/FormDialog";
import { AgentsField } from "./AgentsField";

type Webhook = Schema["Webhook"];
type Event = Webhook["events"][number];

const EVENTS: Record<Event, string> = {
  "approval.requested": "A call is held",
  "approval.decided": "A held call is approved or rejected",
  "trust_score.updated": "An agent's score or badge changes",
  "verification.completed": "A verification ends",
  "dispute.resolved": "A dispute is decided",
};
const FORMATS = [
  { value: "standard", label: "Standard Webhooks" },
  { value: "slack", label: "Slack message" },
];
const OVERLAPS = [
  { value: "86400", label: "For 24 hours" },
  { value: "3600", label: "For 1 hour" },
  { value: "0", label: "Not at all" },
];

interface Props {
  webhook: Webhook;
  onClose: () => void;
  onSecret: (secret: string) => void;
}

export function AddDialog({ onClose, onSecret }: Omit<Props, "webhook">) {
  const admin = useMay("admin");
  const [url, setUrl] = useInputState("");
  const [format, setFormat] = useInputState<Webhook["format"]>("standard");
  const [chosen, setChosen] = useState(Object.keys(EVENTS));
  const [team, setTeam] = useState<string[]>([]);
  const agents = team.length > 0 ? team : null;
  // Only an admin's webhook hears of approvals. Slack, and one for some agents, hear of nothing else.
  const offered = (Object.keys(EVENTS) as Event[]).filter((event) =>
    event.startsWith("approval.") ? admin : format !== "slack" && !agents,
  );
  const events = offered.filter((event) => chosen.includes(event));
  const add = useAction(() => reply(api.POST("/v1/webhooks", { body: { url: url.trim(), format, events, agents } })), {
    changes: ["webhooks"],
    then: ({ secret }) => {
      onClose();
      onSecret(secret);
    },
  });
  return (
    <FormDialog
      title="New webhook"
      verb="Add webhook"
      disabled={!url.trim() || events.length === 0}
      action={add}
      onClose={onClose}
    >
      <TextInput
        label="URL"
        type="url"
        placeholder="https://hooks.example/sentinel"
        data-autofocus
        autoComplete="off"
        value={url}
        onChange={setUrl}
      />
      {admin && <NativeSelect label="Format" data={FORMATS} value={format} onChange={setFormat} />}
      {admin && <AgentsField value={team} onChange={setTeam} />}
      <Checkbox.Group label="Send when" value={chosen} onChange={setChosen}>
        <Stack gap={8} mt={6}>
          {offered.map((event) => (
            <Checkbox key={event} value={event} label={EVENTS[event]} />
          ))}
        </Stack>
      </Checkbox.Group>
    </FormDialog>
  );
}

export function RotateDialog({ webhook, onClose, onSecret }: Props) {
  const [overlap, setOverlap] = useInputState("86400");
  const rotate = useAction(
    () =>
      reply(api.POST("/v1/webhooks/{id}/rotate", { ...byId(webhook.id), body: { overlap_seconds: Number(overlap) } })),
    {
      changes: ["webhooks"],
      then: ({ secret }) => {
        onClose();
        onSecret(secret);
      },
    },
  );
  return (
    <FormDialog title="Rotate the secret" verb="Make a new secret" action={rotate} onClose={onClose}>
      <Text>
        Deliveries to <Name>{webhook.origin + webhook.path}</Name> will be signed with a new secret.
      </Text>
      <NativeSelect
        label="The old one signs too"
        data-autofocus
        data={OVERLAPS}
        value={overlap}
        onChange={setOverlap}
      />
    </FormDialog>
  );
}

export function RemoveDialog({ webhook, onClose }: Omit<Props, "onSecret">) {
  const remove = () => reply(api.DELETE("/v1/webhooks/{id}", byId(webhook.id)));
  return (
    <ConfirmDialog verb="remove" noun="webhook" act={remove} onClose={onClose}>
      <Text>
        <Name>{webhook.origin + webhook.path}</Name> gets no more events. Its log goes too, with whatever has not been
        sent yet.
      </Text>
    </ConfirmDialog>
  );
}
