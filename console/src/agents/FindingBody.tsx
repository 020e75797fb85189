import type { Schema } from "@/api/client";
import { Name, Untrusted } from "@/text/Untrusted";
import { Value } from "@/text/Value";
import { Disclosure } from "@/ui/Disclosure";
import { Facts } from "@/ui/Panel";
import styles from "./agents.module.css";

export type Finding = Schema["Finding"];

const place = ({ path, line }: { path?: string | null; line?: number | null }) =>
  path && (line ? `${path}:${line}` : path);

export function FindingBody({ finding }: { finding: Finding }) {
  const { trace, details, advisories } = finding;
  return (
    <>
      <div>
        <Untrusted lines>{finding.message}</Untrusted>
      </div>
      <Facts
        facts={{
          Where: finding.path && <Name>{place(finding)}</Name>,
          Package: finding.package && <Name>{`${finding.package} ${finding.version ?? ""}`}</Name>,
          Advisories: !!advisories?.length && <Name>{advisories.join(", ")}</Name>,
          Remedy: <Untrusted lines>{finding.remediation}</Untrusted>,
          Ruling: finding.reason && <Untrusted lines>{finding.reason}</Untrusted>,
        }}
      />
      {!!trace?.length && (
        <Disclosure label="How the input gets there">
          <ol className={styles.trace}>
            {trace.map((step, index) => (
              <li key={index}>
                <Name>{place(step)}</Name> <Untrusted>{step.note}</Untrusted>
              </li>
            ))}
          </ol>
        </Disclosure>
      )}
      {details && Object.keys(details).length > 0 && (
        <Disclosure label="Details">
          <Value value={details} />
        </Disclosure>
      )}
    </>
  );
}
