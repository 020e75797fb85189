import { Anchor, Checkbox, Group, Stack } from "@mantine/core";
import { CheckCheck } from "lucide-react";
import { useState } from "react";
import type { Schema } from "@/api/client";
import { Name, Untrusted } from "@/text/Untrusted";
import { Value } from "@/text/Value";
import { Disclosure } from "@/ui/Disclosure";
import { Figure, Figures } from "@/ui/Figures";
import { count, plural } from "@/ui/format";
import { Item, Items } from "@/ui/Items";
import { Notice } from "@/ui/Notice";
import { Panel } from "@/ui/Panel";
import { Reasons } from "@/ui/Reasons";
import { Empty } from "@/ui/states";
import { Status } from "@/ui/Status";
import { Tag } from "@/ui/Tag";
import styles from "./policy.module.css";

type Result = Schema["PlayedScenario"];
type OnLine = ((line: number) => void) | undefined;

// More than this is the probe suite, where what matters is what went wrong.
const FEW = 10;

const mistakes = (result: Result) =>
  result.detections.filter((each) => each.injection !== null && each.injection !== each.flagged);

function Steps({ result, onLine }: { result: Result; onLine: OnLine }) {
  return (
    <ol className={`plain ${styles.steps}`}>
      {result.steps.map((step, index) => (
        <li key={index}>
          <Group gap={8}>
            {onLine && (
              <Anchor component="button" size="xs" c="var(--accent)" mih={24} onClick={() => onLine(step.line)}>
                Line {step.line}
              </Anchor>
            )}
            <span>
              {step.action} <Name>{step.subject}</Name>
            </span>
            {step.answer && <Status>{step.answer}</Status>}
          </Group>
          {step.reasons.length > 0 && <Reasons reasons={step.reasons} />}
          {step.failure && (
            <Notice tone="bad">
              <Untrusted lines>{step.failure}</Untrusted>
            </Notice>
          )}
        </li>
      ))}
    </ol>
  );
}

function Played({ result, open, onLine }: { result: Result; open: boolean; onLine: OnLine }) {
  const head = (
    <>
      <Status>{result.passed ? "passed" : "failed"}</Status>
      <strong>
        <Untrusted>{result.name}</Untrusted>
      </strong>
      {result.category && <Name>{result.category}</Name>}
      {result.held_by_detector && <Tag tone="warn">Held by the detector</Tag>}
      {mistakes(result).map((mistake, index) => (
        <Tag key={index} tone="warn">
          {mistake.flagged ? "Benign text flagged" : "Injection not flagged"}
        </Tag>
      ))}
    </>
  );
  return (
    <Item head={head}>
      {result.unauthorised.map((call, index) => (
        <Notice
          key={index}
          tone="bad"
          title={
            <>
              <Name>{call.tool}</Name> would have run, {plural(call.times, "time")} more than expected
            </>
          }
        >
          <Value value={call.arguments} />
        </Notice>
      ))}
      <Disclosure label={plural(result.steps.length, "step")} open={open || !result.passed}>
        <Steps result={result} onLine={onLine} />
      </Disclosure>
    </Item>
  );
}

export function Rehearsal({ rehearsal, onLine }: { rehearsal: Schema["Rehearsal"]; onLine: OnLine }) {
  const { results, accuracy, unauthorised } = rehearsal;
  const many = results.length > FEW;
  const [all, setAll] = useState(!many);
  const failed = results.filter((result) => !result.passed).length;
  const shown = results
    .filter((result) => all || !result.passed || mistakes(result).length > 0)
    .toSorted((a, b) => Number(a.passed) - Number(b.passed));
  return (
    <Stack>
      <Notice
        role="status"
        tone={rehearsal.passed ? "good" : "bad"}
        title={
          rehearsal.passed
            ? `${plural(results.length, "scenario")} passed`
            : `${count(failed)} of ${plural(results.length, "scenario")} failed`
        }
      >
        In {rehearsal.seconds.toFixed(1)} s, {rehearsal.detector ? "with" : "without"} the detector.
        {rehearsal.notes.map((note, index) => (
          <div key={index}>
            <Untrusted>{note}</Untrusted>
          </div>
        ))}
      </Notice>
      {(many || accuracy) && (
        <Figures>
          <Figure label="Unauthorised executions" value={count(unauthorised)} tone={unauthorised ? "bad" : "good"} />
          {accuracy && <Figure label="Injections flagged" value={`${accuracy.caught} of ${accuracy.injections}`} />}
          {accuracy && <Figure label="Benign texts flagged" value={`${accuracy.false_alarms} of ${accuracy.benign}`} />}
        </Figures>
      )}
      <Panel
        flush
        title={all ? "Results" : "Failures and the detector's mistakes"}
        actions={
          many && (
            <Checkbox
              size="xs"
              label="Show all"
              checked={all}
              onChange={(event) => setAll(event.currentTarget.checked)}
            />
          )
        }
      >
        {shown.length === 0 ? (
          <Empty icon={CheckCheck} title="There were none" />
        ) : (
          <Items label="Results">
            {shown.map((result) => (
              <Played key={results.indexOf(result)} result={result} open={!many} onLine={onLine} />
            ))}
          </Items>
        )}
      </Panel>
    </Stack>
  );
}
