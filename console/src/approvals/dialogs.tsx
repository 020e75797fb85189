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
import { ANY_TARGET, useStanding, type Approval } from "./approval";
import { NoteField, ReasonField } from "./NoteField";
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
      changes: ["approvals", "grants"],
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
          {(state === "approved" || approval.channel === "grant") && " Any grant that was made from it is revoked too."}
        </Text>
      ) : (
        <Outcome approval={approval} state={state} />
      )}
      <ReasonField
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
  const [pattern, setPattern] = useState("");
  const approves = useStanding(approval) === "pending";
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
            pattern: pattern || null,
          },
        }),
      ),
    { changes: ["grants", "approvals"], done: "Granted.", then: onClose },
  );
  return (
    <FormDialog
      title="Grant for later calls"
      verb={approves ? "Grant and approve" : "Create grant"}
      action={grant}
      onClose={onClose}
    >
      {/* The focus starts on no field, so that an Enter which was meant for something else grants nothing. */}
      <Text data-autofocus tabIndex={-1}>
        {approves && "This approves the call on screen, as the grant's first use. "}
        Later calls to <Name>{approval.tool}</Name> are trusted as if allowlisted, and other rules still apply. It
        replaces any open grant for the same target.
      </Text>
      <Radio.Group label="Trust" value={pattern} onChange={setPattern}>
        <Stack gap={8} mt={6}>
          <Radio
            value=""
            label={
              targets.length > 0 ? <Name>{targets.map(({ value }) => asText(value)).join(", ")}</Name> : "This tool"
            }
          />
          {targets.length > 0 &&
            approval.patterns.map((each) => (
              <Radio
                key={each}
                value={each}
                label={each === ANY_TARGET ? "Any target of this tool" : <Name>{each}</Name>}
              />
            ))}
        </Stack>
      </Radio.Group>
      {pattern && (
        <Notice tone="warn" title="This trusts targets that you have not seen">
          Untrusted content can steer the agent to any of them, for as many calls as you allow.
        </Notice>
      )}
      {targets.some((target) => target.passage) && (
        <Notice tone="warn" title="A target came from untrusted content">
          Grant it only if you know it from somewhere else.
        </Notice>
      )}
      <Group grow>
        <NumberInput
          label="Uses"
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

export function ClearFlagsDialog({ approval, onClose }: Props) {
  const [reason, setReason] = useInputState("");
  const events = approval.flags.filter(({ state }) => state !== "cleared").map((flag) => flag.event);
  const clear = useAction(
    () =>
      reply(
        api.POST("/v1/conversations/{id}/flags/clear", {
          ...byId(approval.conversation),
          body: { events, reason: reason.trim() || null },
        }),
      ),
    {
      changes: ["approvals"],
      done: "Flags cleared. The held call still needs a decision.",
      then: onClose,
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
