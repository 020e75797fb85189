import type { ReactNode } from "react";
import type { Tone } from "./Tag";
import styles from "./figures.module.css";

export function Figures({ children }: { children: ReactNode }) {
  return <dl className={styles.figures}>{children}</dl>;
}

interface Props {
  label: string;
  value: ReactNode;
  note?: ReactNode;
  /** Colours the value. For one that needs attention. */
  tone?: Tone;
}

export function Figure({ label, value, note, tone }: Props) {
  return (
    <div>
      <dt>{label}</dt>
      <dd className={styles.value} data-tone={tone}>
        {value}
      </dd>
      {note && <dd className={styles.note}>{note}</dd>}
    </div>
  );
}

export function Legend({ items }: { items: [Tone, ReactNode][] }) {
  return (
    <ul className={`plain ${styles.legend}`}>
      {items.map(([tone, label]) => (
        <li key={tone} data-tone={tone}>
          {label}
        </li>
      ))}
    </ul>
  );
}
