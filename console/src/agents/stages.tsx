import { Group, Loader } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Check, CircleDashed, Minus, TriangleAlert, X } from "lucide-react";
import { api, reply, type Schema } from "@/api/client";
import { Untrusted } from "@/text/Untrusted";
import { visible } from "@/text/visible";
import { sentence } from "@/ui/format";
import { Meter } from "@/ui/Meter";
import { Panel } from "@/ui/Panel";
import { Status } from "@/ui/Status";
import { Tag } from "@/ui/Tag";
import { Ago } from "@/ui/Time";
import styles from "./agents.module.css";

type Report = Schema["VerificationReport"];
type Stage = Report["stages"][number];

const STAGES = new Map([
  ["static", "Static analysis"],
  ["supply", "Supply chain"],
  ["dynamic", "Sandbox"],
  ["redteam", "Red team"],
]);

const OUTCOMES = {
  passed: ["good", Check],
  failed: ["bad", X],
  not_run: ["warn", TriangleAlert],
  not_applicable: ["neutral", Minus],
} as const;

// What these found rests on the advisories of the time.
const BY_ADVISORIES = ["malicious-packages", "direct-vulnerabilities", "transitive-vulnerabilities"];
const OUTDATED = { outcome: "not_run", complete: false, reason: "A new advisory has not been checked yet." } as const;

/** Gives a check's title, or its id until the catalogue has come. */
function useCheckTitles(): (id: string) => string {
  const checks = useQuery({
    queryKey: ["checks"],
    queryFn: () => reply(api.GET("/v1/checks")),
    staleTime: Infinity,
  }).data;
  return (id) => checks?.items.find((check) => check.id === id)?.title ?? id;
}

function StageCard({ stage, halted }: { stage: Stage; halted: boolean }) {
  const titleOf = useCheckTitles();
  const ran = stage.checks.some((check) => check.outcome !== "not_run");
  const reasons = new Set(stage.checks.map((check) => check.reason));
  // When a whole stage did not run, every check gives the same reason.
  const [shared] = !ran && reasons.size === 1 ? reasons : [];
  const tone = stage.score === stage.max ? "good" : stage.score > stage.max / 2 ? "warn" : "bad";
  return (
    <div className={styles.stage}>
      <Group justify="space-between" gap={6}>
        <h3>{STAGES.get(stage.id) ?? stage.id}</h3>
        {halted && <Tag tone="bad">Halted here</Tag>}
        {!ran && <Status>not_run</Status>}
        <span className="figure">
          <strong>{stage.score}</strong> <span className="muted">/ {stage.max}</span>
        </span>
      </Group>
      <Meter value={stage.score} max={stage.max} tone={tone} />
      {shared && (
        <small>
          <Untrusted>{shared}</Untrusted>
        </small>
      )}
      <ul className="plain">
        {stage.checks.map((check) => {
          const [tone, Icon] = OUTCOMES[check.outcome];
          return (
            <li key={check.id} data-tone={tone}>
              <span role="img" aria-label={sentence(check.outcome)} title={sentence(check.outcome)}>
                <Icon size={14} />
              </span>
              <div>
                {titleOf(check.id)}
                {check.reason && !shared && !check.complete && (
                  <small>
                    <Untrusted>{check.reason}</Untrusted>
                  </small>
                )}
              </div>
              {check.outcome === "not_applicable" && (
                <small title={check.reason ? visible(check.reason) : undefined}>n/a</small>
              )}
              {check.cost > 0 && ran && <b title="Points lost">−{check.cost}</b>}
            </li>
          );
        })}
      </ul>
    </div>
  );
}

export function Stages({ report, outdated }: { report: Report; outdated: boolean }) {
  const current = (check: Stage["checks"][number]) =>
    outdated && check.outcome === "passed" && BY_ADVISORIES.includes(check.id) ? { ...check, ...OUTDATED } : check;
  return (
    <div className={styles.stages}>
      {report.stages.map((stage) => (
        <StageCard
          key={stage.id}
          stage={{ ...stage, checks: stage.checks.map(current) }}
          halted={report.halted_at === stage.id}
        />
      ))}
    </div>
  );
}

export function RunProgress({ run }: { run: Schema["AgentRun"] }) {
  const at = [...STAGES.keys()].indexOf(run.stage ?? "");
  const about = (
    <>
      {sentence(run.trigger)} run of <Untrusted>{run.version}</Untrusted>, asked for <Ago at={run.created_at} />
    </>
  );
  return (
    <Panel title="Verification under way" about={about} actions={<Status>{run.state}</Status>}>
      {at >= 0 && (
        <ol className={`plain ${styles.progress}`}>
          {[...STAGES.values()].map((title, index) => (
            <li
              key={title}
              data-tone={index <= at ? "info" : "neutral"}
              aria-current={index === at ? "step" : undefined}
            >
              {index === at && run.state === "running" ? (
                <Loader size={13} />
              ) : index < at ? (
                <Check size={14} />
              ) : (
                <CircleDashed size={14} />
              )}
              {title}
            </li>
          ))}
        </ol>
      )}
      <div role="status" className="muted sentence">
        <Untrusted>{run.progress ?? (run.state === "queued" ? "Waiting for a worker." : "Working.")}</Untrusted>
      </div>
    </Panel>
  );
}
