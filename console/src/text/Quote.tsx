import type { ReactNode } from "react";
import type { Schema } from "@/api/client";
import type { Tone } from "@/ui/Tag";
import styles from "./text.module.css";
import { Untrusted } from "./Untrusted";

/** A frame around others' words, so that they are never taken for the console's. */
export function Quote({ tone, caption, children }: { tone?: Tone; caption?: ReactNode; children: ReactNode }) {
  return (
    <figure className={styles.quote} data-tone={tone ?? "neutral"}>
      {caption && <figcaption>{caption}</figcaption>}
      <blockquote>{children}</blockquote>
    </figure>
  );
}

export function Highlight({ children, flagged }: { children: string; flagged?: boolean }) {
  return (
    <mark className={styles.mark} data-flagged={flagged || undefined}>
      <Untrusted lines>{children}</Untrusted>
    </mark>
  );
}

export function Passage({ passage, flagged }: { passage: Schema["Passage"]; flagged?: boolean }) {
  const caption = (
    <>
      Untrusted · <Untrusted>{passage.source}</Untrusted>
    </>
  );
  return (
    <Quote tone="warn" caption={caption}>
      <Untrusted lines>{passage.before}</Untrusted>
      <Highlight flagged={flagged}>{passage.match}</Highlight>
      <Untrusted lines>{passage.after}</Untrusted>
    </Quote>
  );
}
