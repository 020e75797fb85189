import { CircleCheck, Info, OctagonAlert, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { Untrusted } from "@/text/Untrusted";
import type { Tone } from "./Tag";
import styles from "./ui.module.css";

const ICONS = { neutral: Info, info: Info, good: CircleCheck, warn: TriangleAlert, bad: OctagonAlert };

interface Props {
  tone: Tone;
  title?: ReactNode;
  action?: ReactNode;
  role?: "status" | "alert";
  children?: ReactNode;
}

export function Notice({ tone, title, action, role, children }: Props) {
  const Icon = ICONS[tone];
  return (
    <div className={styles.notice} data-tone={tone} role={role}>
      <Icon size={17} />
      <div>
        {title && <strong>{title}</strong>}
        {children && <div>{children}</div>}
      </div>
      {action}
    </div>
  );
}

/** Why an action failed, if it did. The server's words can quote what others wrote. */
export function Failure({ error, title }: { error: Error | null; title?: string }) {
  return (
    error && (
      <Notice tone="bad" role="alert" title={title}>
        <div className="sentence">
          <Untrusted lines>{error.message}</Untrusted>
        </div>
      </Notice>
    )
  );
}
