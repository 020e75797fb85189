import { Group, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schema } from "@/api/client";
import { Name } from "@/text/Untrusted";
import { count, plural } from "@/ui/format";
import { Link } from "@/ui/Link";
import { Meter } from "@/ui/Meter";
import { Panel } from "@/ui/Panel";
import { toneOf } from "@/ui/Status";
import type { Tone } from "@/ui/Tag";

type Overview = Schema["Overview"];

const MOST_PROMPTS = 4;

function Bars({ rows, none }: { rows: { label: ReactNode; value: number; tone?: Tone }[]; none: string }) {
  const max = Math.max(0, ...rows.map((row) => row.value));
  if (max === 0) {
    return (
      <Text c="dimmed" ta="center" py="xl">
        {none}
      </Text>
    );
  }
  return (
    <Stack component="ul" className="plain" gap={10}>
      {rows.map(({ label, value, tone }, index) => (
        <li key={index}>
          <Group justify="space-between" wrap="nowrap" mb={3}>
            <span>{label}</span>
            <span className="figure">{count(value)}</span>
          </Group>
          <Meter value={value} max={max} tone={tone} />
        </li>
      ))}
    </Stack>
  );
}

export function RulesPanel({
  title,
  verdict,
  rules,
}: {
  title: string;
  verdict: "hold" | "deny";
  rules: Overview["holding_rules"];
}) {
  const rows = rules.map(({ rule, calls }) => ({
    label: (
      <Link to="/policy/" params={{ tab: "rules", q: rule }}>
        <Name>{rule}</Name>
      </Link>
    ),
    value: calls,
    tone: toneOf(verdict),
  }));
  return (
    <Panel title={title} about="Calls. One call can meet several rules.">
      <Bars rows={rows} none={`No call was ${verdict === "hold" ? "held" : "denied"} in this period.`} />
    </Panel>
  );
}

export function PromptsPanel({ prompts }: { prompts: Overview["prompts"] }) {
  const rows = prompts.distribution.map((each) => ({
    label:
      each.prompts === 0
        ? "No prompt"
        : each.prompts === MOST_PROMPTS
          ? `${MOST_PROMPTS} or more`
          : plural(each.prompts, "prompt"),
    value: each.conversations,
  }));
  const mean = prompts.per_conversation === null ? "" : `: ${prompts.per_conversation.toFixed(2)} on average`;
  return (
    <Panel title="Prompts per conversation" about={`How often a person was asked${mean}.`}>
      <Bars rows={rows} none="No conversation began in this period." />
    </Panel>
  );
}

export function ApprovalsPanel({ approvals }: { approvals: Overview["approvals"] }) {
  return (
    <Panel
      title="What became of holds"
      about="As History has them now. An expired one was not decided, or not used, in time."
    >
      <Bars
        none="No call was held in this period."
        rows={[
          { label: "Approved or used", value: approvals.approved, tone: "good" },
          { label: "Rejected", value: approvals.rejected, tone: "bad" },
          { label: "Expired", value: approvals.expired, tone: "neutral" },
          { label: "Waiting now", value: approvals.pending, tone: "warn" },
        ]}
      />
    </Panel>
  );
}
