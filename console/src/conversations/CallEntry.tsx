import { Wrench } from "lucide-react";
import { useMay } from "@/session/session";
import { Name, Untrusted } from "@/text/Untrusted";
import { Value } from "@/text/Value";
import { Link } from "@/ui/Link";
import { Reasons } from "@/ui/Reasons";
import { Entry } from "./Entry";
import { stepsOf, type CallEvent } from "./events";
import styles from "./timeline.module.css";

export function CallEntry({ call }: { call: CallEvent }) {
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
    <Entry icon={Wrench} at={call.at} head={head}>
      {JSON.stringify(call.arguments) !== "{}" && <Value value={call.arguments} />}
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
