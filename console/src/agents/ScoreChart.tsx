import { CartesianGrid, Line, LineChart, ResponsiveContainer, Tooltip, XAxis, YAxis } from "recharts";
import type { Schema } from "@/api/client";
import { visible } from "@/text/visible";
import { AXIS, GRID, MARGIN, TOOLTIP } from "@/ui/chart";
import { dateTime } from "@/ui/format";

export default function ScoreChart({ runs, height }: { runs: Schema["AgentRun"][]; height: number }) {
  const points = runs.map((run, index) => ({ index, score: run.score }));
  const describe = (run?: Schema["AgentRun"]) =>
    run ? `${visible(run.version)} · ${dateTime(new Date(run.created_at))}` : "";
  return (
    <ResponsiveContainer height={height}>
      <LineChart data={points} margin={MARGIN} aria-label="Score by run">
        <CartesianGrid {...GRID} />
        <XAxis
          {...AXIS}
          dataKey="index"
          padding={{ left: 24, right: 24 }}
          tickFormatter={(index: number) => visible(runs[index]?.version ?? "")}
        />
        <YAxis {...AXIS} width={30} domain={[0, 100]} ticks={[0, 25, 50, 75, 100]} interval={0} />
        <Tooltip {...TOOLTIP} labelFormatter={(index) => describe(runs[Number(index)])} />
        <Line
          dataKey="score"
          name="Score"
          stroke="var(--accent)"
          strokeWidth={2}
          dot={{ fill: "var(--surface)", r: 4 }}
          isAnimationActive={false}
        />
      </LineChart>
    </ResponsiveContainer>
  );
}
