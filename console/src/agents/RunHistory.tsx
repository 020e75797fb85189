import { Box, Skeleton } from "@mantine/core";
import { History } from "lucide-react";
import { lazy, Suspense } from "react";
import type { Schema } from "@/api/client";
import type { Pages } from "@/api/pages";
import { Name, Untrusted } from "@/text/Untrusted";
import { PagedTable } from "@/ui/DataTable";
import { sentence } from "@/ui/format";
import { Link } from "@/ui/Link";
import { Panel } from "@/ui/Panel";
import { Empty } from "@/ui/states";
import { Status } from "@/ui/Status";
import { Timestamp } from "@/ui/Time";
import { Badge } from "./Badge";

// The chart library is large, and the listing has no use for it.
const ScoreChart = lazy(() => import("./ScoreChart"));
const CHART_HEIGHT = 170;
const REVIEWS = { waiting: "Held for an admin", approved: "Approved by an admin", rejected: "Rejected by an admin" };

export function RunHistory({ name, runs }: { name: string; runs: Pages<Schema["AgentRun"]> }) {
  const scored = runs.data?.filter((run) => run.score !== null).toReversed() ?? [];
  return (
    <Panel flush title="Score history" about="Every run, newest first.">
      {scored.length > 1 && (
        <Box p="md" pb={4}>
          <Suspense fallback={<Skeleton height={CHART_HEIGHT} />}>
            <ScoreChart runs={scored} height={CHART_HEIGHT} />
          </Suspense>
        </Box>
      )}
      <PagedTable
        label="Runs"
        pages={runs}
        rowKey={(run) => run.id}
        empty={<Empty icon={History} title="No runs yet" />}
        columns={[
          {
            header: "Started",
            cell: (run) =>
              run.state === "finished" ? (
                <Link to="/agents/" params={{ name, run: run.id }}>
                  <Timestamp at={run.created_at} />
                </Link>
              ) : (
                <Timestamp at={run.created_at} />
              ),
          },
          { header: "Version", cell: (run) => <Name>{run.version}</Name> },
          { header: "Trigger", cell: (run) => sentence(run.trigger) },
          { header: "Score", kind: "number", cell: (run) => run.score },
          {
            header: "Result",
            cell: (run) =>
              run.state === "finished" && run.badge ? <Badge badge={run.badge} /> : <Status>{run.state}</Status>,
          },
          {
            header: "Note",
            kind: "wide",
            cell: ({ error, halted_at: halted, review }) =>
              error ? (
                <Untrusted>{error}</Untrusted>
              ) : halted ? (
                `Halted at the ${halted} stage`
              ) : (
                review && REVIEWS[review]
              ),
          },
        ]}
      />
    </Panel>
  );
}
