import type { ReactNode } from "react";
import styles from "./items.module.css";

/** A list for a flush panel, of things too rich for a table's row. */
export function Items({ label, children }: { label: string; children: ReactNode }) {
  return (
    <ul className={`plain ${styles.items}`} aria-label={label}>
      {children}
    </ul>
  );
}

export function Item({ head, actions, children }: { head: ReactNode; actions?: ReactNode; children?: ReactNode }) {
  return (
    <li>
      <div className={styles.head}>
        {head}
        {actions && <div className={styles.actions}>{actions}</div>}
      </div>
      {children}
    </li>
  );
}
