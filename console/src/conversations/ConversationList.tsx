import { Pill } from "@mantine/core";
import { useInfiniteQuery } from "@tanstack/react-query";
import { MessagesSquare } from "lucide-react";
import { api, reply, type Schema } from "@/api/client";
import { itemsOf, PAGING } from "@/api/pages";
import { useMay } from "@/session/session";
import { Name, Untrusted } from "@/text/Untrusted";
import { oneOf, setParams, useParams } from "@/ui/address";
import { DataTable, More, type Column } from "@/ui/DataTable";
import { choices, Filters, SearchField, Segments } from "@/ui/filters";
import { count } from "@/ui/format";
import { Link } from "@/ui/Link";
import { Page } from "@/ui/Page";
import { Panel } from "@/ui/Panel";
import { Refresh } from "@/ui/Refresh";
import { Empty, Loaded } from "@/ui/states";
import { Ago } from "@/ui/Time";
import { Marks } from "./Marks";
import { Covered, NextCalls, Places } from "./Search";

type Columns = Column<Schema["ListedConversation"]>[];

const ONLY = ["tainted", "flagged", "held"] as const;

const tally = (value: number) => (value ? count(value) : <span className="muted">0</span>);

const WHOSE: Columns = [
  {
    header: "Conversation",
    cell: ({ id, match }) => (
      <Link to="/conversations/" params={{ id, event: match?.places[0]?.seq.toString() }}>
        <Name>{id}</Name>
      </Link>
    ),
  },
  { header: "Agent", cell: (row) => <Untrusted>{row.agent}</Untrusted> },
  { header: "End user", cell: (row) => row.user && <Untrusted>{row.user.id}</Untrusted> },
];
const LISTED: Columns = [
  ...WHOSE,
  { header: "Exposure", kind: "wide", cell: (row) => <Marks conversation={row} /> },
  { header: "Calls", kind: "number", cell: (row) => tally(row.calls) },
  { header: "Prompts", kind: "number", cell: (row) => tally(row.prompts) },
  { header: "Denied", kind: "number", cell: (row) => tally(row.denied) },
  { header: "Last active", cell: (row) => <Ago at={row.active_at} /> },
];
const FOUND: Columns = [
  ...WHOSE,
  { header: "First seen", cell: ({ match }) => match?.places[0] && <Ago at={match.places[0].at} /> },
  { header: "Found in", cell: ({ id, match }) => match && <Places id={id} match={match} /> },
  { header: "Then called", kind: "wide", cell: ({ id, match }) => match && <NextCalls id={id} match={match} /> },
];

export function ConversationList() {
  const params = useParams();
  const only = oneOf(ONLY, params.only);
  const { passage, agent } = params;
  const value = passage ? undefined : params.value;
  const query = { value, passage, agent, ...(only && { [only]: true }), limit: 50 };
  // Not under a live topic: on a busy gate, the rows would never stand still.
  const conversations = useInfiniteQuery({
    queryKey: ["conversations", query],
    queryFn: ({ pageParam: cursor }) =>
      reply(api.GET("/v1/conversations", { params: { query: { ...query, cursor } } })),
    ...PAGING,
    gcTime: 0,
  });
  const coverage = conversations.data?.pages[0]?.coverage;
  const [source, event] = passage?.split(":") ?? [];
  const empty = coverage ? (
    <Empty
      icon={MessagesSquare}
      title={coverage.behind_since ? "Nothing found so far" : `No ${passage ? "other " : ""}conversation holds it`}
    />
  ) : only || agent ? (
    <Empty icon={MessagesSquare} title="No conversation matches">
      Those whose content has expired are not listed.
    </Empty>
  ) : (
    <Empty icon={MessagesSquare} title="No conversations yet">
      One appears here when an agent first speaks to the gate.
    </Empty>
  );
  return (
    <Page
      title="Conversations"
      back={passage ? { to: "/conversations/", params: { id: source, event }, children: "The passage" } : undefined}
      actions={<Refresh query={conversations} />}
      about={!useMay("auditor") && "As an approver, you see those in which a call was held."}
    >
      <Panel flush>
        <Filters>
          {passage ? (
            <Pill
              withRemoveButton
              removeButtonProps={{ "aria-label": "Remove the passage filter", "aria-hidden": false, tabIndex: 0 }}
              onRemove={() => setParams({ passage: null })}
            >
              Others that read the flagged passage
            </Pill>
          ) : (
            // Each search is recorded, and half an address finds nothing.
            <SearchField name="value" label="Find an address, link, host or target" maxLength={2000} onEnter />
          )}
          <SearchField name="agent" label="An agent's exact name" shortcut={false} />
          <Segments name="only" label="Show" data={choices("All", ONLY)} value={only} />
        </Filters>
        <Loaded query={conversations}>
          {(data) => (
            <>
              <DataTable
                label="Conversations"
                rows={itemsOf(data)}
                rowKey={(row) => row.id}
                empty={empty}
                columns={coverage ? FOUND : LISTED}
              />
              <More pages={conversations} />
              {coverage && <Covered coverage={coverage} value={value} />}
            </>
          )}
        </Loaded>
      </Panel>
    </Page>
  );
}
