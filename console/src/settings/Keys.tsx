import { Button, Checkbox, Group, NativeSelect, Text, TextInput } from "@mantine/core";
import { useDisclosure, useInputState } from "@mantine/hooks";
import { KeyRound, Plus } from "lucide-react";
import { useState } from "react";
import { useAction } from "@/api/action";
import { api, byId, reply, type Schema } from "@/api/client";
import { usePages } from "@/api/pages";
import { useSession } from "@/session/session";
import { Name, Untrusted } from "@/text/Untrusted";
import { useParams } from "@/ui/address";
import { ConfirmDialog } from "@/ui/ConfirmDialog";
import { DataTable } from "@/ui/DataTable";
import { Filters, matches, SearchField } from "@/ui/filters";
import { sentence } from "@/ui/format";
import { FormDialog } from "@/ui/FormDialog";
import { Notice } from "@/ui/Notice";
import { Panel } from "@/ui/Panel";
import { Empty, Loaded } from "@/ui/states";
import { Status } from "@/ui/Status";
import { Ago, Timestamp } from "@/ui/Time";
import { AgentsField } from "./AgentsField";
import { SecretDialog } from "./SecretDialog";

type Key = Schema["Key"];

const ROLES: Record<Key["role"], string> = {
  agent: "Makes calls through the gate. It cannot sign in here.",
  approver: "Decides held calls and makes grants.",
  auditor: "Reads the audit trail, conversations and reports.",
  publisher: "Publishes agents and disputes their findings.",
  admin: "Does all that people do, and manages keys.",
};
const DAY = 86_400;
const LIFETIMES = [
  ...[7, 30, 90, 365].map((days) => ({ value: String(days * DAY), label: `In ${days} days` })),
  { value: "", label: "Never" },
];
const OVERLAPS = [
  { value: String(DAY), label: "For 24 hours" },
  { value: String(7 * DAY), label: "For 7 days" },
  { value: "3600", label: "For 1 hour" },
  { value: "0", label: "Not at all" },
];

function CreateDialog({ onClose, onMade }: { onClose: () => void; onMade: (secret: string) => void }) {
  const [name, setName] = useInputState("");
  const [role, setRole] = useInputState<Key["role"]>("agent");
  const [lifetime, setLifetime] = useInputState(String(90 * DAY));
  const [chosen, setChosen] = useState<string[]>([]);
  const limitable = role === "approver" || role === "auditor";
  const agents = limitable && chosen.length > 0 ? chosen : null;
  const create = useAction(
    () =>
      reply(api.POST("/v1/keys", { body: { name: name.trim(), role, agents, ttl_seconds: Number(lifetime) || null } })),
    {
      changes: ["keys"],
      then: ({ secret }) => {
        onClose();
        onMade(secret);
      },
    },
  );
  const roles = Object.keys(ROLES).map((value) => ({ value, label: sentence(value) }));
  return (
    <FormDialog title="New key" verb="Create key" disabled={!name.trim()} action={create} onClose={onClose}>
      <TextInput
        label="Name"
        description="Keys that share a name are one principal."
        data-autofocus
        autoCapitalize="off"
        value={name}
        onChange={setName}
      />
      <NativeSelect label="Role" description={ROLES[role]} data={roles} value={role} onChange={setRole} />
      {limitable && <AgentsField value={chosen} onChange={setChosen} />}
      <NativeSelect label="Expires" data={LIFETIMES} value={lifetime} onChange={setLifetime} />
    </FormDialog>
  );
}

function RotateDialog({ old, onClose, onMade }: { old: Key; onClose: () => void; onMade: (secret: string) => void }) {
  const session = useSession();
  const [overlap, setOverlap] = useInputState(String(DAY));
  const rotate = useAction(
    () => reply(api.POST("/v1/keys/{id}/rotate", { ...byId(old.id), body: { overlap_seconds: Number(overlap) } })),
    {
      changes: ["keys"],
      then: ({ secret }) => {
        onClose();
        onMade(secret);
      },
    },
  );
  // Ending the key that this session stands on would close the page before the new one could be copied.
  const own = session.method === "key" && session.name === old.name;
  const overlaps = OVERLAPS.filter(({ value }) => !own || value !== "0");
  return (
    <FormDialog title="Rotate this key" verb="Make a new key" action={rotate} onClose={onClose}>
      <Text>
        <Name>{old.name}</Name> gets a new {old.role} key, for the same agents and with the same lifetime.
      </Text>
      <NativeSelect
        label="The old one still works"
        data-autofocus
        data={overlaps}
        value={overlap}
        onChange={setOverlap}
      />
    </FormDialog>
  );
}

function RevokeDialog({ revoked, onClose }: { revoked: Key; onClose: () => void }) {
  const session = useSession();
  const revoke = () => reply(api.POST("/v1/keys/{id}/revoke", byId(revoked.id)));
  return (
    <ConfirmDialog verb="revoke" noun="key" act={revoke} onClose={onClose}>
      <Text>
        The {revoked.role} key <Name>{revoked.id}</Name> of <Name>{revoked.name}</Name> stops working at once. This
        cannot be undone.
      </Text>
      {(revoked.role === "admin" || revoked.role === "publisher") && (
        <Text>If it is their last such key, the webhooks that they added are paused.</Text>
      )}
      {session.method === "key" && session.name === revoked.name && (
        <Notice tone="warn">If you signed in with this key, you will be signed out.</Notice>
      )}
    </ConfirmDialog>
  );
}

export function Keys() {
  const { q } = useParams();
  const [creating, create] = useDisclosure();
  const [secret, setSecret] = useState<string>();
  const [revoking, setRevoking] = useState<Key>();
  const [rotating, setRotating] = useState<Key>();
  const [all, setAll] = useInputState(false);
  const keys = usePages(["keys"], () => reply(api.GET("/v1/keys")));
  const button = (
    <Button size="xs" leftSection={<Plus size={14} />} onClick={create.open}>
      New key
    </Button>
  );
  return (
    <Panel flush title="API keys" about="Only a hash of each is stored." actions={button}>
      <Filters>
        <SearchField name="q" label="Search the keys" />
        <Checkbox size="xs" label="Show revoked and expired" checked={all} onChange={setAll} />
      </Filters>
      <Loaded query={keys}>
        {(rows) => (
          <DataTable
            label="API keys"
            rows={rows.filter((key) => (all || key.state === "active") && matches(q, key.name, key.role, key.id))}
            rowKey={(key) => key.id}
            empty={<Empty icon={KeyRound} title={q ? "No key matches" : "No active keys"} />}
            columns={[
              {
                header: "Name",
                cell: (key) => (
                  <b>
                    <Untrusted>{key.name}</Untrusted>
                  </b>
                ),
                sortBy: (key) => key.name,
              },
              { header: "Role", cell: (key) => sentence(key.role), sortBy: (key) => key.role },
              { header: "Agents", cell: (key) => key.agents && <Untrusted>{key.agents.join(", ")}</Untrusted> },
              { header: "State", cell: (key) => <Status>{key.state}</Status> },
              {
                header: "Id",
                kind: "wide",
                cell: (key) => (
                  <span className="muted">
                    <Name>{key.id}</Name>
                  </span>
                ),
              },
              { header: "Created", cell: (key) => <Timestamp at={key.created_at} />, sortBy: (key) => key.created_at },
              {
                header: "Expires",
                cell: (key) => (key.expires_at ? <Ago at={key.expires_at} /> : "Never"),
                sortBy: (key) => key.expires_at ?? "9",
              },
              {
                header: "Actions",
                kind: "actions",
                cell: (key) =>
                  key.state === "active" && (
                    <Group gap={6} wrap="nowrap">
                      <Button size="compact-sm" variant="default" flex="none" onClick={() => setRotating(key)}>
                        Rotate
                      </Button>
                      <Button size="compact-sm" variant="default" flex="none" onClick={() => setRevoking(key)}>
                        Revoke
                      </Button>
                    </Group>
                  ),
              },
            ]}
          />
        )}
      </Loaded>
      {creating && <CreateDialog onClose={create.close} onMade={setSecret} />}
      {secret && <SecretDialog title="The new key" secret={secret} onClose={() => setSecret(undefined)} />}
      {rotating && <RotateDialog old={rotating} onClose={() => setRotating(undefined)} onMade={setSecret} />}
      {revoking && <RevokeDialog revoked={revoking} onClose={() => setRevoking(undefined)} />}
    </Panel>
  );
}
