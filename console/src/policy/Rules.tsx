import { Scale } from "lucide-react";
import type { Schema } from "@/api/client";
import { Name, Untrusted } from "@/text/Untrusted";
import { Code } from "@/text/Value";
import { setParams, useParams } from "@/ui/address";
import { DataTable } from "@/ui/DataTable";
import { Filters, matches, SearchField } from "@/ui/filters";
import { Link } from "@/ui/Link";
import { Facts, Panel, Part } from "@/ui/Panel";
import { Sheet } from "@/ui/Sheet";
import { Empty } from "@/ui/states";
import { Status } from "@/ui/Status";
import { Tag } from "@/ui/Tag";

type Rule = Schema["PolicyRule"];

const scopeOf = (rule: Rule) => (rule.tools ? <Name>{rule.tools.join(", ")}</Name> : "Every tool");

export function Rules({ policy }: { policy: Schema["PolicyInForce"] }) {
  const { q, rule: chosen } = useParams();
  const open = policy.rules.find((rule) => rule.id === chosen);
  const rules = policy.rules
    .filter((rule) => matches(q, rule.id, rule.text))
    .toSorted((a, b) => Number(a.built_in) - Number(b.built_in));
  return (
    <Panel flush>
      <Filters>
        <SearchField name="q" label="Search the rules" />
        <span className="muted">Deny beats hold, hold beats allow, and any error denies.</span>
      </Filters>
      <DataTable
        label="Rules"
        rows={rules}
        rowKey={(rule) => rule.id}
        empty={
          <Empty icon={Scale} title="No rule matches">
            Some denials come from the gate itself, not from a rule: an undeclared tool, invalid arguments, a used
            approval.
          </Empty>
        }
        columns={[
          {
            header: "Rule",
            sortBy: (rule) => rule.id,
            cell: ({ id }) => (
              <Link to="/policy/" params={{ tab: "rules", q, rule: id }} scroll={false}>
                <Name>{id}</Name>
              </Link>
            ),
          },
          { header: "Outcome", cell: (rule) => <Status>{rule.outcome}</Status>, sortBy: (rule) => rule.outcome },
          { header: "Says", kind: "wide", cell: (rule) => <Untrusted>{rule.message}</Untrusted> },
          { header: "Applies to", cell: scopeOf },
          { header: "Source", cell: (rule) => (rule.built_in ? <Tag>Built in</Tag> : <Tag tone="info">Yours</Tag>) },
        ]}
      />
      {open && (
        <Sheet title={<Name>{open.id}</Name>} onClose={() => setParams({ rule: null })}>
          <Facts
            facts={{
              Outcome: <Status>{open.outcome}</Status>,
              Says: <Untrusted>{open.message}</Untrusted>,
              "Applies to": scopeOf(open),
              "Written at": <Name>{open.place}</Name>,
            }}
          />
          <Part title="In Cedar">
            <Code>{open.text}</Code>
          </Part>
        </Sheet>
      )}
    </Panel>
  );
}
