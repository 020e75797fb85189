import { Wrench } from "lucide-react";
import type { ReactNode } from "react";
import { useMay } from "@/session/session";
import { Arguments } from "@/text/Arguments";
import { Name, Untrusted } from "@/text/Untrusted";
import { Disclosure } from "@/ui/Disclosure";
import { plural } from "@/ui/format";
import { Link } from "@/ui/Link";
import { Reasons } from "@/ui/Reasons";
import { Entry } from "./Entry";
import { stepsOf, type CallEvent } from "./events";
import { FoldedValue } from "./folding";
import styles from "./timeline.module.css";

const MOST_TARGETS = 10;

/** A link to the search for it, unless it is masked or cut, and so would find nothing. */
function Target({ children: value }: { children: string }) {
  if (value.includes("[redacted:") || value.endsWith("…")) return <Name>{value}</Name>;
  return (
    <Link to="/conversations/" params={{ value }} title="Find it in other conversations" className="underlined">
      <Name>{value}</Name>
    </Link>
  );
}

export function CallEntry({ call, rest }: { call: CallEvent; rest: ReactNode }) {
  const { approval } = call;
  const approver = useMay("approver");
  const people: Record<string, string | null | undefined> = {
    Approval: approval?.rejected_by ?? approval?.approved_by.join(", "),
    Execution: call.resolved_by,
  };
  const head = (
    <>
      <strong>
        Call to <Name>{call.tool}</Name>
      </strong>
      {approval && approver && (
        <Link to="/approvals/" params={{ id: approval.id }}>
          Open the approval
        </Link>
      )}
    </>
  );
  return (
    <Entry icon={Wrench} event={call} head={head}>
      {call.targets.length > 0 && (
        <div>
          <span className="muted">Acts on </span>
          {call.targets.slice(0, MOST_TARGETS).map((target, index) => (
            <span key={target}>
              {index > 0 && ", "}
              <Target>{target}</Target>
            </span>
          ))}
          {call.targets.length > MOST_TARGETS && (
            <Disclosure label={plural(call.targets.length - MOST_TARGETS, "more target")}>
              <Name>{call.targets.slice(MOST_TARGETS).join(", ")}</Name>
            </Disclosure>
          )}
        </div>
      )}
      {JSON.stringify(call.arguments) !== "{}" && <FoldedValue value={call.arguments} as={Arguments} />}
      {rest}
      <dl className={styles.steps}>
        {stepsOf(call).map(({ stage, tone, word }) => (
          <div key={stage} data-tone={tone}>
            <dt>{stage}</dt>
            <dd>
              {word}
              {people[stage] && (
                <span className="muted">
                  {" · "}
                  <Untrusted>{people[stage]}</Untrusted>
                </span>
              )}
            </dd>
          </div>
        ))}
      </dl>
      {call.reasons.length > 0 && <Reasons reasons={call.reasons} />}
      {approval?.rejection && (
        <div>
          <span className="muted">Reason for rejecting:</span> <Untrusted>{approval.rejection}</Untrusted>
        </div>
      )}
    </Entry>
  );
}
