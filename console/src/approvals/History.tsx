import { NativeSelect } from "@mantine/core";
import { Inbox } from "lucide-react";
import { api, reply } from "@/api/client";
import { usePages } from "@/api/pages";
import { Name, Untrusted } from "@/text/Untrusted";
import { oneOf, setParams, useParams } from "@/ui/address";
import { PagedTable } from "@/ui/DataTable";
import { choices, Filters, SearchField } from "@/ui/filters";
import { Link } from "@/ui/Link";
import { Panel } from "@/ui/Panel";
import { Empty } from "@/ui/states";
import { Status } from "@/ui/Status";
import { Timestamp } from "@/ui/Time";
import { Targets } from "./QueueRow";

const STATES = ["pending", "approved", "used", "rejected", "expired"] as const;

export function History() {
  const params = useParams();
  const [state, q] = [oneOf(STATES, params.state), params.q];
  const approvals = usePages(["approvals", "history", state, q], (cursor) =>
    reply(api.GET("/v1/approvals", { params: { query: { state, q, cursor, limit: 50 } } })),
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
    <Panel flush title="Every approval" about="Newest first.">
      <Filters>
        <SearchField name="q" label="Search targets, users and reasons" />
        {filter}
      </Filters>
      <PagedTable
        label="Every approval"
        pages={approvals}
        rowKey={(approval) => approval.id}
        empty={
          <Empty
            icon={Inbox}
            title={
              q
                ? approvals.hasNextPage
                  ? "No match among the newest"
                  : "No approval matches"
                : state
                  ? `No approval is ${state}`
                  : "No call has been held yet"
            }
          />
        }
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
          { header: "Target", cell: (approval) => <Targets approval={approval} /> },
          {
            header: "Agent",
            cell: ({ agent, user }) => <Untrusted>{user ? `${agent} for ${user.id}` : agent}</Untrusted>,
          },
          {
            header: "Reason",
            kind: "wide",
            cell: ({ reasons, rejection }) => (
              <>
                <Name>{reasons.map(({ rule }) => rule).join(", ") || null}</Name>
                {rejection && (
                  <div>
                    <Untrusted>{`Rejected: ${rejection}`}</Untrusted>
                  </div>
                )}
              </>
            ),
          },
          {
            header: "Decided by",
            cell: (approval) =>
              approval.superseded ? (
                "Nobody had to"
              ) : (
                <Untrusted>{approval.rejected_by ?? approval.approved_by.join(", ")}</Untrusted>
              ),
          },
          { header: "Held", cell: (approval) => <Timestamp at={approval.created_at} /> },
        ]}
      />
    </Panel>
  );
}
