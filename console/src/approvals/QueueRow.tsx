import { useEffect, useRef } from "react";
import { Name, Untrusted } from "@/text/Untrusted";
import { asText } from "@/text/Value";
import { Link } from "@/ui/Link";
import { Status } from "@/ui/Status";
import { Tag } from "@/ui/Tag";
import { useStanding, worstFirst, type Approval } from "./approval";
import styles from "./approvals.module.css";
import { TimeLeft } from "./TimeLeft";

// A row only helps to find a call. It is decided where it is shown whole.
const LONGEST = 120;

/** The most doubtful target, and how many more there are. */
export function Targets({ approval }: { approval: Approval }) {
  const [target] = worstFirst(approval.targets);
  const others = approval.targets.length + approval.more_targets - 1;
  return (
    target && (
      <div>
        <span>
          <Untrusted>{asText(target.value).slice(0, LONGEST)}</Untrusted>
        </span>
        {others > 0 && <small> +{others}</small>}
      </div>
    )
  );
}

export function GroupRow({ group, current }: { group: Approval[]; current: boolean }) {
  const [first] = group;
  return (
    first && (
      <li className={styles.row}>
        <Link to="/approvals/" params={{ alike: first.id }} aria-current={current || undefined}>
          <div>
            <strong>
              <Name>{first.tool}</Name>
            </strong>
            <Tag tone="info">{group.length} alike</Tag>
          </div>
          <div className="muted">
            <small>
              <Untrusted>{first.agent}</Untrusted>
            </small>
            <small>Decide together</small>
          </div>
        </Link>
      </li>
    )
  );
}

export function QueueRow({ approval, current }: { approval: Approval; current: boolean }) {
  const state = useStanding(approval);
  const [target] = worstFirst(approval.targets);
  const row = useRef<HTMLLIElement>(null);
  useEffect(() => {
    if (current) row.current?.scrollIntoView({ block: "nearest" });
  }, [current]);
  return (
    <li ref={row} className={styles.row}>
      <Link to="/approvals/" params={{ id: approval.id }} aria-current={current || undefined}>
        <div>
          <strong>
            <Name>{approval.tool}</Name>
          </strong>
          {state === "pending" ? <TimeLeft until={approval.expires_at} brief /> : <Status>{state}</Status>}
        </div>
        <Targets approval={approval} />
        <div className="muted">
          <small>
            <Untrusted>{approval.agent}</Untrusted>
            {approval.user && (
              <>
                {" for "}
                <Untrusted>{approval.user.id}</Untrusted>
              </>
            )}
          </small>
          {state === "pending" && approval.approved_by.length > 0 ? (
            <Tag tone="info">
              {approval.approved_by.length} of {approval.required} approvers
            </Tag>
          ) : approval.earlier_rejection ? (
            <Tag tone="bad">Rejected before</Tag>
          ) : approval.effect === "critical" ? (
            <Status>critical</Status>
          ) : (
            target?.origin === "unknown" && <Tag tone="warn">Unknown origin</Tag>
          )}
        </div>
      </Link>
    </li>
  );
}
