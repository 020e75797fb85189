"use client";

import { Grid } from "@mantine/core";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { api, reply, type Schema } from "@/api/client";
import { ChainPanel } from "@/audit/ChainPanel";
import { oneOf, useParams } from "@/ui/address";
import { Figure, Figures } from "@/ui/Figures";
import { Segments } from "@/ui/filters";
import { count, duration, plural } from "@/ui/format";
import { Notice } from "@/ui/Notice";
import { Page } from "@/ui/Page";
import { Loaded } from "@/ui/states";
import { Ago } from "@/ui/Time";
import { CallsPanel, DetectionsPanel } from "./charts";
import { ApprovalsPanel, PromptsPanel, RulesPanel } from "./rankings";

type Overview = Schema["Overview"];

const WINDOWS = ["1h", "24h", "7d", "30d"] as const;
const NOTICEABLY_BEHIND = 1000;

function Headlines({ overview: { calls, prompts, approvals, detections } }: { overview: Overview }) {
  const total = calls.allow + calls.hold + calls.deny;
  const share = (part: number) => (total ? `${((100 * part) / total).toFixed(1)}% of calls` : "No calls");
  const oldest = approvals.oldest_pending_at;
  return (
    <Figures>
      <Figure label="Calls" value={count(total)} note={`In ${plural(prompts.conversations, "conversation")}`} />
      <Figure label="Held" value={count(calls.hold)} note={share(calls.hold)} />
      <Figure label="Denied" value={count(calls.deny)} note={share(calls.deny)} />
      <Figure
        label="Waiting now"
        value={count(approvals.pending)}
        tone={approvals.pending ? "warn" : undefined}
        note={
          oldest ? (
            <>
              Oldest held <Ago at={oldest} />
            </>
          ) : (
            "The queue is clear"
          )
        }
      />
      <Figure
        label="Median wait"
        value={waited(approvals.median_wait_seconds)}
        note={approvals.p90_wait_seconds === null ? "No decisions" : `90% within ${waited(approvals.p90_wait_seconds)}`}
      />
      <Figure
        label="Detections"
        value={detections.enabled ? count(detections.flagged) : "Off"}
        note={detections.enabled ? `Of ${count(detections.scanned)} scanned` : "Nothing is being scanned"}
      />
    </Figures>
  );
}

const waited = (seconds: number | null) => (seconds === null ? "–" : duration(Math.ceil(seconds)));

function Panels({ overview }: { overview: Overview }) {
  const third = { base: 12, sm: 6, lg: 4 };
  return (
    <>
      {overview.behind > NOTICEABLY_BEHIND && (
        <Notice tone="info" title="Still counting">
          {plural(overview.behind, "audit record")} are not in these figures yet.
        </Notice>
      )}
      <Headlines overview={overview} />
      <Grid gutter="md" styles={{ col: { display: "grid", gridTemplateColumns: "minmax(0, 1fr)" } }}>
        <Grid.Col span={{ base: 12, lg: 8 }}>
          <CallsPanel overview={overview} />
        </Grid.Col>
        <Grid.Col span={third}>
          <RulesPanel title="Rules that hold most" verdict="hold" rules={overview.holding_rules} />
        </Grid.Col>
        <Grid.Col span={third}>
          <PromptsPanel prompts={overview.prompts} />
        </Grid.Col>
        <Grid.Col span={third}>
          <ApprovalsPanel approvals={overview.approvals} />
        </Grid.Col>
        <Grid.Col span={third}>
          <RulesPanel title="Rules that deny most" verdict="deny" rules={overview.denying_rules} />
        </Grid.Col>
        <Grid.Col span={{ base: 12, lg: 8 }}>
          <DetectionsPanel overview={overview} />
        </Grid.Col>
        {overview.chain && (
          <Grid.Col span={{ base: 12, lg: 4 }}>
            <ChainPanel chain={overview.chain} />
          </Grid.Col>
        )}
      </Grid>
    </>
  );
}

export function OverviewPage() {
  const window = oneOf(WINDOWS, useParams().window) ?? "24h";
  const overview = useQuery({
    queryKey: ["audit", "overview", window],
    queryFn: () => reply(api.GET("/v1/overview", { params: { query: { window } } })),
    placeholderData: keepPreviousData,
    refetchInterval: (query) => (query.state.data?.behind ? 2000 : 30_000),
  });
  return (
    <Page title="Overview" actions={<Segments name="window" label="Period" data={[...WINDOWS]} value={window} />}>
      <Loaded query={overview} framed>
        {(data) => <Panels overview={data} />}
      </Loaded>
    </Page>
  );
}
