import { ChartColumn, ScanSearch } from "lucide-react";
import { Bar, BarChart, CartesianGrid, ResponsiveContainer, Tooltip, XAxis, YAxis } from "recharts";
import type { Schema } from "@/api/client";
import { AXIS, GRID, MARGIN, TOOLTIP } from "@/ui/chart";
import { Legend } from "@/ui/Figures";
import { clockTime, count, dateTime, duration, plural } from "@/ui/format";
import { Link } from "@/ui/Link";
import { Panel } from "@/ui/Panel";
import { Empty } from "@/ui/states";
import type { Tone } from "@/ui/Tag";

type Overview = Schema["Overview"];
type Series = { key: "allow" | "hold" | "deny" | "flagged"; name: string; tone: Tone };

const VERDICTS = [
  { key: "allow", name: "Allowed", tone: "good" },
  { key: "hold", name: "Held", tone: "warn" },
  { key: "deny", name: "Denied", tone: "bad" },
] as const;
// The chart grows with the list of rules beside it.
const RULE_HEIGHT = 39;
const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });
const DAY = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" });

function OverTime({
  overview,
  series,
  height,
  title,
}: {
  overview: Overview;
  series: readonly Series[];
  height: number;
  title: string;
}) {
  const tick = (at: string) =>
    overview.window.endsWith("h") ? clockTime(new Date(at)).slice(0, 5) : DAY.format(new Date(at));
  return (
    <ResponsiveContainer height={height}>
      <BarChart data={overview.series} margin={MARGIN} barCategoryGap="18%" aria-label={title}>
        <CartesianGrid {...GRID} />
        <XAxis {...AXIS} dataKey="at" tickFormatter={tick} minTickGap={48} />
        <YAxis {...AXIS} width={36} allowDecimals={false} tickFormatter={(value: number) => COMPACT.format(value)} />
        <Tooltip {...TOOLTIP} labelFormatter={(at) => dateTime(new Date(String(at))).slice(0, -3)} />
        {series.map(({ key, name, tone }) => (
          <Bar
            key={key}
            dataKey={key}
            name={name}
            stackId="all"
            fill={`var(--${tone}-solid)`}
            stroke="var(--surface)"
            isAnimationActive={false}
          />
        ))}
      </BarChart>
    </ResponsiveContainer>
  );
}

export function CallsPanel({ overview }: { overview: Overview }) {
  const any = VERDICTS.some(({ key }) => overview.calls[key] > 0);
  const legend = (
    <Legend items={VERDICTS.map(({ key, name, tone }) => [tone, `${name} ${count(overview.calls[key])}`])} />
  );
  return (
    <Panel title="Calls by verdict" about={`Each bar is ${duration(overview.step_seconds)}.`} actions={legend}>
      {any ? (
        <OverTime
          overview={overview}
          series={VERDICTS}
          height={Math.max(240, RULE_HEIGHT * overview.holding_rules.length)}
          title="Calls by verdict over time"
        />
      ) : (
        <Empty icon={ChartColumn} title="No calls in this period">
          Choose a longer one, or point an agent at the gate.
        </Empty>
      )}
    </Panel>
  );
}

export function DetectionsPanel({ overview }: { overview: Overview }) {
  const { enabled, flagged, scanned, incomplete } = overview.detections;
  return (
    <Panel
      title="Detections"
      about={`Content that looks like an injection.${incomplete ? ` ${plural(incomplete, "scan")} did not finish.` : ""}`}
      actions={
        <Link to="/conversations/" params={{ only: "flagged" }}>
          Flagged conversations
        </Link>
      }
    >
      {flagged > 0 ? (
        <OverTime
          overview={overview}
          series={[{ key: "flagged", name: "Flagged", tone: "bad" }]}
          height={200}
          title="Detections over time"
        />
      ) : (
        <Empty icon={ScanSearch} title={enabled ? "Nothing flagged in this period" : "Detection is off"}>
          {enabled ? `${plural(scanned, "text")} scanned.` : "The rules still decide every call."}
        </Empty>
      )}
    </Panel>
  );
}
