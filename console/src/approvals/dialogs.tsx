import { Group, NativeSelect, NumberInput, Radio, Stack, Text } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { useState } from "react";
import { useAction } from "@/api/action";
import { api, byId, reply } from "@/api/client";
import { Name } from "@/text/Untrusted";
import { asText } from "@/text/Value";
import { plural } from "@/ui/format";
import { FormDialog } from "@/ui/FormDialog";
import { Notice } from "@/ui/Notice";
import { useStanding, type Approval } from "./approval";
import { NoteField } from "./NoteField";
import { Outcome } from "./Outcome";

interface Props {
  approval: Approval;
  onClose: () => void;
}

export function RejectDialog({
  approval,
  open,
  onClose,
  onDone,
}: Props & { open: boolean; onDone: (rejected: Approval) => void }) {
  const [reason, setReason] = useInputState("");
  const state = useStanding(approval);
  const reject = useAction(
    () =>
      reply(api.POST("/v1/approvals/{id}/reject", { ...byId(approval.id), body: { reason: reason.trim() || null } })),
    {
      changes: ["approvals"],
      then: (rejected) => {
        onDone(rejected);
        onClose();
      },
    },
  );
  return (
    <FormDialog title="Reject this call" verb="Reject call" danger disabled={!open} action={reject} onClose={onClose}>
      {open ? (
        <Text>
          This <Name>{approval.tool}</Name> call will not run.
        </Text>
      ) : (
        <Outcome approval={approval} state={state} />
      )}
      <NoteField
        label="Reason"
        data-autofocus
        // eslint-disable-next-line jsx-a11y/no-autofocus -- the dialog's own focus comes too late for someone who types on after R
        autoFocus
        value={reason}
        onChange={setReason}
      />
    </FormDialog>
  );
}

const LIFETIMES = [
  { value: "900", label: "15 minutes" },
  { value: "3600", label: "1 hour" },
  { value: "28800", label: "8 hours" },
  { value: "86400", label: "1 day" },
  { value: "604800", label: "7 days" },
  { value: "2592000", label: "30 days" },
];

export function GrantDialog({ approval, onClose }: Props) {
  const [uses, setUses] = useState<string | number>(5);
  const [lifetime, setLifetime] = useInputState("3600");
  const [scope, setScope] = useState("conversation");
  const targets = approval.targets.filter(({ role, origin }) => role === "to" && origin !== "allowlist");
  const grant = useAction(
    () =>
      reply(
        api.POST("/v1/grants", {
          body: {
            approval: approval.id,
            uses: Number(uses),
            ttl_seconds: Number(lifetime),
            scope: scope === "agent" ? "agent" : "conversation",
          },
        }),
      ),
    { changes: ["grants"], done: "Granted. The agent's next try uses the grant.", then: onClose },
  );
  return (
    <FormDialog title="Grant for later calls" verb="Create grant" action={grant} onClose={onClose}>
      <Text>
        Trust <Name>{approval.tool}</Name>
        {targets.length > 0 ? " with these targets" : ""}, as if allowlisted. This does not approve the call on screen,
        and other rules still apply.
      </Text>
      {targets.length > 0 && (
        <Stack component="ul" gap={2} m={0} fw={600}>
          {targets.map((target, index) => (
            <li key={index}>
              <Name>{asText(target.value)}</Name>
            </li>
          ))}
        </Stack>
      )}
      {targets.some((target) => target.passage) && (
        <Notice tone="warn" title="A target came from untrusted content">
          Grant it only if you know it from somewhere else.
        </Notice>
      )}
      <Group grow>
        <NumberInput
          label="Uses"
          data-autofocus
          required
          withAsterisk={false}
          hideControls
          min={1}
          max={1_000_000}
          allowDecimal={false}
          value={uses}
          onChange={setUses}
        />
        <NativeSelect label="Lasts" data={LIFETIMES} value={lifetime} onChange={setLifetime} />
      </Group>
      <Radio.Group label="Covers" value={scope} onChange={setScope}>
        <Stack gap={8} mt={6}>
          <Radio value="conversation" label="This conversation" />
          <Radio value="agent" label="Every conversation of this agent and end user" />
        </Stack>
      </Radio.Group>
    </FormDialog>
  );
}

export function ClearFlagsDialog({ approval, onClose, onDone }: Props & { onDone: () => void }) {
  const [reason, setReason] = useInputState("");
  const events = approval.flags.map((flag) => flag.event);
  const clear = useAction(
    () =>
      reply(
        api.POST("/v1/conversations/{id}/flags/clear", {
          ...byId(approval.conversation),
          body: { events, reason: reason.trim() || null },
        }),
      ),
    {
      changes: [],
      done: "Flags cleared. The held call still needs a decision.",
      then: () => {
        onDone();
        onClose();
      },
    },
  );
  return (
    <FormDialog
      title="Overrule the detector"
      verb={`Clear ${plural(events.length, "flag")}`}
      action={clear}
      onClose={onClose}
    >
      <Text>
        If what it flagged is harmless, clearing stops that from holding later calls. The conversation stays tainted,
        and anything flagged since stays flagged.
      </Text>
      <NoteField label="Reason" data-autofocus value={reason} onChange={setReason} />
    </FormDialog>
  );
}
