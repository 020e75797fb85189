import { NativeSelect } from "@mantine/core";
import { Inbox } from "lucide-react";
import { api, reply } from "@/api/client";
import { usePages } from "@/api/pages";
import { Name, Untrusted } from "@/text/Untrusted";
import { oneOf, setParams, useParams } from "@/ui/address";
import { PagedTable } from "@/ui/DataTable";
import { choices } from "@/ui/filters";
import { Link } from "@/ui/Link";
import { Panel } from "@/ui/Panel";
import { Empty } from "@/ui/states";
import { Status } from "@/ui/Status";
import { Timestamp } from "@/ui/Time";

const STATES = ["pending", "approved", "used", "rejected", "expired"] as const;

export function History() {
  const state = oneOf(STATES, useParams().state);
  const approvals = usePages(["approvals", "history", state], (cursor) =>
    reply(api.GET("/v1/approvals", { params: { query: { state, cursor, limit: 50 } } })),
  );
  const filter = (
    <NativeSelect
      size="xs"
      aria-label="State"
      data={choices("Any state", STATES)}
      value={state ?? ""}
      onChange={(event) => setParams({ state: event.currentTarget.value })}
    />
  );
  return (
    <Panel flush title="Every approval" about="Newest first." actions={filter}>
      <PagedTable
        label="Every approval"
        pages={approvals}
        rowKey={(approval) => approval.id}
        empty={<Empty icon={Inbox} title={state ? `No approval is ${state}` : "No call has been held yet"} />}
        columns={[
          {
            header: "Tool",
            cell: ({ id, tool }) => (
              <Link to="/approvals/" params={{ id }}>
                <Name>{tool}</Name>
              </Link>
            ),
          },
          { header: "State", cell: (approval) => <Status>{approval.state}</Status> },
          { header: "Agent", cell: (approval) => <Untrusted>{approval.agent}</Untrusted> },
          {
            header: "Rules",
            kind: "wide",
            cell: ({ reasons }) => <Name>{reasons.map(({ rule }) => rule).join(", ") || null}</Name>,
          },
          {
            header: "Decided by",
            cell: (approval) => <Untrusted>{approval.rejected_by ?? approval.approved_by.join(", ")}</Untrusted>,
          },
          { header: "Held", cell: (approval) => <Timestamp at={approval.created_at} /> },
        ]}
      />
    </Panel>
  );
}
