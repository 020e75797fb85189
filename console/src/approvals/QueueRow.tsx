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

export function QueueRow({ approval, current }: { approval: Approval; current: boolean }) {
  const state = useStanding(approval);
  const [target] = worstFirst(approval.targets);
  const others = approval.targets.length + approval.more_targets - 1;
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
        {target && (
          <div>
            <span>
              <Untrusted>{asText(target.value).slice(0, LONGEST)}</Untrusted>
            </span>
            {others > 0 && <small>+{others}</small>}
          </div>
        )}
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
          {approval.effect === "critical" ? (
            <Status>critical</Status>
          ) : (
            target?.origin === "unknown" && <Tag tone="warn">Unknown origin</Tag>
          )}
        </div>
      </Link>
    </li>
  );
}
