import { Button } from "@mantine/core";
import { Send } from "lucide-react";
import { useAction } from "@/api/action";
import { api, reply, type Schema } from "@/api/client";
import { numeric, usePages } from "@/api/pages";
import { Name, Untrusted } from "@/text/Untrusted";
import { Json } from "@/text/Value";
import { setParams, useParams } from "@/ui/address";
import { DataTable, PagedTable } from "@/ui/DataTable";
import { count } from "@/ui/format";
import { Link } from "@/ui/Link";
import { Failure } from "@/ui/Notice";
import { Facts, Panel, Part } from "@/ui/Panel";
import { Sheet } from "@/ui/Sheet";
import { Empty } from "@/ui/states";
import { Status } from "@/ui/Status";
import { Ago, Timestamp } from "@/ui/Time";

interface Props {
  webhook: Schema["Webhook"];
  mayResend: boolean;
}

const answerTo = (attempt?: Schema["Attempt"]) =>
  attempt && <Untrusted>{attempt.error ?? `HTTP ${attempt.status}`}</Untrusted>;

function DeliverySheet({ webhook, mayResend, delivery }: Props & { delivery: Schema["Delivery"] }) {
  const resend = useAction(
    () =>
      reply(
        api.POST("/v1/webhooks/{id}/deliveries/{delivery}/redeliver", {
          params: { path: { id: webhook.id, delivery: delivery.id } },
        }),
      ),
    { changes: ["deliveries"], done: "It will be sent again." },
  );
  const button = mayResend && (
    <Button size="xs" variant="default" loading={resend.isPending} onClick={() => resend.mutate()}>
      Send again
    </Button>
  );
  return (
    <Sheet title="Delivery" onClose={() => setParams({ delivery: null })}>
      <Facts
        facts={{
          Event: <Name>{delivery.type}</Name>,
          State: <Status>{delivery.state}</Status>,
          Id: <Name>{delivery.id}</Name>,
          "Next try": delivery.next_attempt_at && <Ago at={delivery.next_attempt_at} />,
        }}
      />
      <Part title="Tries" aside={button}>
        <Failure error={resend.error} />
        <DataTable
          label="Tries"
          rows={delivery.attempts}
          rowKey={(attempt) => attempt.at}
          empty={<span className="muted">None yet.</span>}
          columns={[
            { header: "Time", cell: (attempt) => <Timestamp at={attempt.at} /> },
            { header: "Answer", cell: answerTo },
            { header: "Took", kind: "number", cell: (attempt) => `${count(attempt.milliseconds)} ms` },
          ]}
        />
      </Part>
      <Part title="Body">
        <Json value={delivery.event} />
      </Part>
    </Sheet>
  );
}

export function Deliveries({ webhook, mayResend }: Props) {
  const { id } = webhook;
  const chosen = useParams().delivery;
  const deliveries = usePages(
    ["deliveries", id],
    (cursor) =>
      reply(
        api.GET("/v1/webhooks/{id}/deliveries", {
          params: { path: { id }, query: { cursor: numeric(cursor), limit: 25 } },
        }),
      ),
    { refetchInterval: 3000 },
  );
  const open = deliveries.data?.find((delivery) => delivery.id === chosen);
  return (
    <Panel
      flush
      title="Deliveries"
      about={
        <>
          To <Untrusted>{webhook.origin}</Untrusted>, newest first.
        </>
      }
    >
      <PagedTable
        label="Deliveries"
        pages={deliveries}
        rowKey={(delivery) => delivery.id}
        empty={<Empty icon={Send} title="Nothing has been sent to it yet" />}
        columns={[
          {
            header: "Event",
            cell: (delivery) => (
              <Link to="/settings/" params={{ tab: "webhooks", webhook: id, delivery: delivery.id }} scroll={false}>
                <Name>{delivery.type}</Name>
              </Link>
            ),
          },
          { header: "State", cell: (delivery) => <Status>{delivery.state}</Status> },
          { header: "Tries", kind: "number", cell: (delivery) => delivery.attempts.length },
          { header: "Last answer", kind: "wide", cell: (delivery) => answerTo(delivery.attempts.at(-1)) },
          { header: "Next try", cell: (delivery) => delivery.next_attempt_at && <Ago at={delivery.next_attempt_at} /> },
          { header: "Queued", cell: (delivery) => <Timestamp at={delivery.created_at} /> },
        ]}
      />
      {open && <DeliverySheet webhook={webhook} mayResend={mayResend} delivery={open} />}
    </Panel>
  );
}
