import { Button, Group, Text } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { Plus, Webhook as WebhookIcon } from "lucide-react";
import { useState } from "react";
import { api, reply, type Schema } from "@/api/client";
import { usePages } from "@/api/pages";
import { useMay, useSession } from "@/session/session";
import { Name, Untrusted } from "@/text/Untrusted";
import { useParams } from "@/ui/address";
import { PagedTable } from "@/ui/DataTable";
import { Link } from "@/ui/Link";
import { Panel } from "@/ui/Panel";
import { Empty } from "@/ui/states";
import { Status } from "@/ui/Status";
import { Tag } from "@/ui/Tag";
import { Ago } from "@/ui/Time";
import { Deliveries } from "./Deliveries";
import { SecretDialog } from "./SecretDialog";
import { AddDialog, RemoveDialog, RotateDialog } from "./webhookDialogs";

type Webhook = Schema["Webhook"];

function Health({ health: { state, last_attempt: last, pending } }: { health: Webhook["health"] }) {
  return (
    <>
      <Status>{state}</Status>
      <Text size="xs" c="dimmed" className="sentence">
        {state === "paused"
          ? "Its owner has no active key"
          : last && (
              <>
                <Untrusted>{last.error ?? "Delivered"}</Untrusted>, <Ago at={last.at} />
              </>
            )}
        {pending > 0 && ` (${pending} waiting)`}
      </Text>
    </>
  );
}

export function Webhooks() {
  const { webhook: chosen } = useParams();
  const [adding, add] = useDisclosure();
  const [rotating, setRotating] = useState<Webhook>();
  const [removing, setRemoving] = useState<Webhook>();
  const [secret, setSecret] = useState<string>();
  const webhooks = usePages(["webhooks"], () => reply(api.GET("/v1/webhooks")));
  const [me, admin, publisher] = [useSession().name, useMay("admin"), useMay("publisher")];
  const mayChange = (webhook: Webhook) => admin || (publisher && webhook.publisher === me);
  const open = webhooks.data?.find((webhook) => webhook.id === chosen) ?? webhooks.data?.[0];
  const button = publisher && (
    <Button size="xs" leftSection={<Plus size={14} />} onClick={add.open}>
      New webhook
    </Button>
  );
  return (
    <>
      <Panel
        flush
        title="Webhooks"
        about="Choose one to see its deliveries. Any part of an address that could be a credential is left out."
        actions={button}
      >
        <PagedTable
          label="Webhooks"
          pages={webhooks}
          rowKey={(webhook) => webhook.id}
          empty={
            <Empty icon={WebhookIcon} title="No webhooks">
              A webhook tells another system, or a Slack channel, when a call is held or a score changes.
            </Empty>
          }
          columns={[
            {
              header: "Receiver",
              cell: ({ id, origin, path }) => (
                <>
                  {" "}
                  <Link
                    to="/settings/"
                    params={{ tab: "webhooks", webhook: id }}
                    scroll={false}
                    aria-current={id === open?.id || undefined}
                  >
                    <Name>{origin + path}</Name>
                  </Link>
                  <Text size="xs" c="dimmed">
                    <Name>{id}</Name>
                  </Text>
                </>
              ),
            },
            { header: "Health", cell: ({ health }) => <Health health={health} /> },
            {
              header: "Added by",
              cell: (webhook) => (
                <>
                  <Untrusted>{webhook.created_by ?? "The operator"}</Untrusted>
                  <Text size="xs" c="dimmed">
                    <Ago at={webhook.created_at} />
                  </Text>
                </>
              ),
            },
            {
              header: "Events",
              kind: "wide",
              cell: (webhook) => (
                <Group gap={4}>
                  {webhook.format === "slack" && <Tag tone="info">Slack</Tag>}
                  {webhook.events.map((event) => (
                    <Tag key={event}>{event}</Tag>
                  ))}
                </Group>
              ),
            },
            {
              header: "Agents",
              cell: ({ agents, publisher }) => (
                <Untrusted>{agents?.join(", ") ?? (publisher ? `Those of ${publisher}` : "All")}</Untrusted>
              ),
            },
            {
              header: "Actions",
              kind: "actions",
              cell: (webhook) =>
                mayChange(webhook) && (
                  <Group gap={6} wrap="nowrap">
                    <Button size="compact-sm" variant="default" flex="none" onClick={() => setRotating(webhook)}>
                      Rotate secret
                    </Button>
                    <Button size="compact-sm" variant="default" flex="none" onClick={() => setRemoving(webhook)}>
                      Remove
                    </Button>
                  </Group>
                ),
            },
          ]}
        />
      </Panel>
      {open && <Deliveries key={open.id} webhook={open} mayResend={mayChange(open)} />}
      {adding && <AddDialog onClose={add.close} onSecret={setSecret} />}
      {rotating && <RotateDialog webhook={rotating} onClose={() => setRotating(undefined)} onSecret={setSecret} />}
      {removing && <RemoveDialog webhook={removing} onClose={() => setRemoving(undefined)} />}
      {secret && <SecretDialog title="The signing secret" secret={secret} onClose={() => setSecret(undefined)} />}
    </>
  );
}
