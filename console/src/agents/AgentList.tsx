import { Box, Group } from "@mantine/core";
import { Bot } from "lucide-react";
import { api, reply, type Schema } from "@/api/client";
import { usePages } from "@/api/pages";
import { Name, Untrusted } from "@/text/Untrusted";
import { oneOf, useParams } from "@/ui/address";
import { DataTable, More, type Column } from "@/ui/DataTable";
import { choices, Filters, matches, SearchField, Segments } from "@/ui/filters";
import { Link } from "@/ui/Link";
import { Meter } from "@/ui/Meter";
import { Panel } from "@/ui/Panel";
import { Empty, Loaded } from "@/ui/states";
import { Tag } from "@/ui/Tag";
import { Ago } from "@/ui/Time";
import { Badge, badgeTone } from "./Badge";

const SHOW = ["listed", "unlisted"] as const;

const COLUMNS: Column<Schema["Agent"]>[] = [
  {
    header: "Agent",
    sortBy: (agent) => agent.agent_id,
    cell: ({ agent_id: name }) => (
      <Link to="/agents/" params={{ name }}>
        <Name>{name}</Name>
      </Link>
    ),
  },
  {
    header: "Badge",
    cell: (agent) => (agent.version ? <Badge badge={agent.badge} /> : <Tag tone="info">Being verified</Tag>),
  },
  {
    header: "Score",
    sortBy: (agent) => agent.score ?? -1,
    cell: ({ score, badge }) =>
      score !== null && (
        <Group gap={8} wrap="nowrap">
          <Box w={24} className="figure" fw={600}>
            {score}
          </Box>
          <Box w={64}>
            <Meter value={score} max={100} tone={badgeTone(badge)} />
          </Box>
        </Group>
      ),
  },
  {
    header: "Description",
    kind: "wide",
    cell: (agent) => <Untrusted>{agent.description ?? agent.display_name ?? ""}</Untrusted>,
  },
  { header: "Version", cell: (agent) => <Name>{agent.version}</Name> },
  {
    header: "Publisher",
    cell: (agent) => <Untrusted>{agent.publisher}</Untrusted>,
    sortBy: (agent) => agent.publisher,
  },
  {
    header: "Verified",
    cell: (agent) =>
      agent.failed_at ? <Tag tone="bad">Run failed</Tag> : agent.verified_at && <Ago at={agent.verified_at} />,
    sortBy: (agent) => agent.verified_at ?? "",
  },
];

export function AgentList() {
  const params = useParams();
  const show = oneOf(SHOW, params.show);
  const listed = show && show === "listed";
  const agents = usePages(["agents", "list", show], (cursor) =>
    reply(api.GET("/v1/agents", { params: { query: { listed, cursor, limit: 200 } } })),
  );
  const empty =
    params.q || show ? (
      <Empty icon={Bot} title={agents.hasNextPage ? "None of those loaded so far matches" : "No agent matches"} />
    ) : (
      <Empty icon={Bot} title="No agents yet">
        Publish one with <code>sentinel publish PATH</code>. It is listed once it earns a badge.
      </Empty>
    );
  return (
    <Panel flush>
      <Filters>
        <SearchField name="q" label="Search the agents" />
        <Segments name="show" label="Show" data={choices("All", SHOW)} value={show} />
      </Filters>
      <Loaded query={agents}>
        {(rows) => (
          <DataTable
            label="Agents"
            rows={rows.filter((agent) =>
              matches(params.q, agent.agent_id, agent.display_name, agent.description, agent.publisher),
            )}
            partial={agents.hasNextPage}
            rowKey={(agent) => agent.agent_id}
            columns={COLUMNS}
            empty={empty}
          />
        )}
      </Loaded>
      <More pages={agents} />
    </Panel>
  );
}
