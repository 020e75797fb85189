import { Bot, ListChecks } from "lucide-react";
import type { Schema } from "@/api/client";
import { Name } from "@/text/Untrusted";
import { DataTable } from "@/ui/DataTable";
import { Panel } from "@/ui/Panel";
import { Empty } from "@/ui/states";
import { Tag } from "@/ui/Tag";

export function Access({ policy }: { policy: Schema["PolicyInForce"] }) {
  return (
    <>
      <Panel flush title="What each agent may call" about="An agent that is not listed may call nothing.">
        <DataTable
          label="Agents' tools"
          rows={policy.agents}
          rowKey={(agent) => agent.name}
          empty={<Empty icon={Bot} title="The configuration lists no agent" />}
          columns={[
            { header: "Agent", cell: (agent) => <Name>{agent.name}</Name>, sortBy: (agent) => agent.name },
            {
              header: "Its users' words",
              cell: (agent) => (agent.trust_user ? <Tag tone="info">Trusted</Tag> : <Tag tone="warn">Untrusted</Tag>),
            },
            { header: "Tools", kind: "wide", cell: (agent) => <Name>{agent.tools.join(", ") || null}</Name> },
          ]}
        />
      </Panel>
      <Panel flush title="Allowlists" about="Targets that count as known, whatever content named them.">
        <DataTable
          label="Allowlists"
          rows={Object.entries(policy.allowlists)}
          rowKey={([kind]) => kind}
          empty={<Empty icon={ListChecks} title="Nothing is allowlisted" />}
          columns={[
            { header: "Kind", cell: ([kind]) => <Name>{kind}</Name> },
            { header: "Entries", kind: "wide", cell: ([, entries]) => <Name>{entries.join(", ") || null}</Name> },
          ]}
        />
      </Panel>
    </>
  );
}
