import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import type { Tone } from "@/ui/Tag";
import { Timestamp } from "@/ui/Time";
import styles from "./timeline.module.css";

interface Props {
  icon: LucideIcon;
  /** Content has its provenance's colour. A call has none: the model wrote it. */
  tone?: Tone;
  at: string;
  head: ReactNode;
  children: ReactNode;
}

export function Entry({ icon: Icon, tone, at, head, children }: Props) {
  return (
    <li className={styles.entry} data-tone={tone ?? "neutral"} data-content={tone && true}>
      <span className={styles.dot}>
        <Icon size={14} />
      </span>
      <div className={styles.card}>
        <div className={styles.head}>
          {head}
          <Timestamp at={at} timeOnly />
        </div>
        {children}
      </div>
    </li>
  );
}
