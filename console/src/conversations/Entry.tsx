import type { LucideIcon } from "lucide-react";
import { useEffect, useRef, type ReactNode } from "react";
import { useParams } from "@/ui/address";
import type { Tone } from "@/ui/Tag";
import { Timestamp } from "@/ui/Time";
import styles from "./timeline.module.css";

interface Props {
  icon: LucideIcon;
  /** Content has its provenance's colour. A call has none: the model wrote it. */
  tone?: Tone;
  event: { seq: number; at: string };
  head: ReactNode;
  children: ReactNode;
}

export function Entry({ icon: Icon, tone, event, head, children }: Props) {
  const item = useRef<HTMLLIElement>(null);
  const chosen = useParams().event === String(event.seq);
  useEffect(() => {
    if (chosen) item.current?.scrollIntoView({ block: "nearest" });
  }, [chosen]);
  return (
    <li
      ref={item}
      aria-current={chosen || undefined}
      className={styles.entry}
      data-tone={tone ?? "neutral"}
      data-content={tone && true}
    >
      <span className={styles.dot}>
        <Icon size={14} />
      </span>
      <div className={styles.card}>
        <div className={styles.head}>
          {head}
          <Timestamp at={event.at} timeOnly />
        </div>
        {children}
      </div>
    </li>
  );
}
