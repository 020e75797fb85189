import { useId, type ReactNode } from "react";
import styles from "./ui.module.css";

interface Props {
  title?: ReactNode;
  about?: ReactNode;
  actions?: ReactNode;
  /** The content runs to the edges, as a table does. */
  flush?: boolean;
  children: ReactNode;
}

export function Panel({ title, about, actions, flush, children }: Props) {
  const id = useId();
  return (
    <section className={styles.panel} aria-labelledby={title ? id : undefined}>
      {title && (
        <div className={styles.panelHead}>
          <div>
            <h2 id={id}>{title}</h2>
            {about && <div className={styles.about}>{about}</div>}
          </div>
          {actions && <div className={styles.actions}>{actions}</div>}
        </div>
      )}
      {flush ? children : <div className={styles.panelBody}>{children}</div>}
    </section>
  );
}

/** A titled part of a panel or a dialog. */
export function Part({ title, aside, children }: { title: string; aside?: ReactNode; children: ReactNode }) {
  return (
    <div className={styles.part}>
      <div className={styles.partHead}>
        <h3>{title}</h3>
        {aside}
      </div>
      {children}
    </div>
  );
}

/** Labelled values. One with nothing to show is left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  return (
    <dl className={styles.facts}>
      {Object.entries(facts)
        .filter(([, value]) => value || value === 0)
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
