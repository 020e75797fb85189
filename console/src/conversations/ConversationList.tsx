import { MessagesSquare } from "lucide-react";
import { api, reply } from "@/api/client";
import { usePages } from "@/api/pages";
import { useMay } from "@/session/session";
import { Name, Untrusted } from "@/text/Untrusted";
import { oneOf, useParams } from "@/ui/address";
import { PagedTable } from "@/ui/DataTable";
import { choices, Filters, SearchField, Segments } from "@/ui/filters";
import { count } from "@/ui/format";
import { Link } from "@/ui/Link";
import { Page } from "@/ui/Page";
import { Panel } from "@/ui/Panel";
import { Refresh } from "@/ui/Refresh";
import { Empty } from "@/ui/states";
import { Ago } from "@/ui/Time";
import { Marks } from "./Marks";

const ONLY = ["tainted", "flagged", "held"] as const;

const tally = (value: number) => (value ? count(value) : <span className="muted">0</span>);

export function ConversationList() {
  const params = useParams();
  const only = oneOf(ONLY, params.only);
  const query = { agent: params.agent, ...(only && { [only]: true }), limit: 50 };
  // Not under a live topic: on a busy gate, the rows would never stand still.
  const conversations = usePages(["conversations", query], (cursor) =>
    reply(api.GET("/v1/conversations", { params: { query: { ...query, cursor } } })),
  );
  const filtered = only || params.agent;
  return (
    <Page
      title="Conversations"
      actions={<Refresh query={conversations} />}
      about={!useMay("auditor") && "As an approver, you see those in which a call was held."}
    >
      <Panel flush>
        <Filters>
          <SearchField name="agent" label="An agent's exact name" />
          <Segments name="only" label="Show" data={choices("All", ONLY)} value={only} />
        </Filters>
        <PagedTable
          label="Conversations"
          pages={conversations}
          rowKey={(row) => row.id}
          empty={
            <Empty icon={MessagesSquare} title={filtered ? "No conversation matches" : "No conversations yet"}>
              {filtered
                ? "Those whose content has expired are not listed."
                : "One appears here when an agent first speaks to the gate."}
            </Empty>
          }
          columns={[
            {
              header: "Conversation",
              cell: ({ id }) => (
                <Link to="/conversations/" params={{ id }}>
                  <Name>{id}</Name>
                </Link>
              ),
            },
            { header: "Agent", cell: (row) => <Untrusted>{row.agent}</Untrusted> },
            { header: "End user", cell: (row) => row.user && <Untrusted>{row.user.id}</Untrusted> },
            { header: "Exposure", kind: "wide", cell: (row) => <Marks conversation={row} /> },
            { header: "Calls", kind: "number", cell: (row) => tally(row.calls) },
            { header: "Prompts", kind: "number", cell: (row) => tally(row.prompts) },
            { header: "Denied", kind: "number", cell: (row) => tally(row.denied) },
            { header: "Last active", cell: (row) => <Ago at={row.active_at} /> },
          ]}
        />
      </Panel>
    </Page>
  );
}
