import type { ReactNode } from "react";
import styles from "./ui.module.css";

export type Tone = "neutral" | "good" | "warn" | "bad" | "info";

export function Tag({ tone = "neutral", title, children }: { tone?: Tone; title?: string; children: ReactNode }) {
  return (
    <span className={styles.tag} data-tone={tone} title={title}>
      {children}
    </span>
  );
}
