import { useState, type ReactNode } from "react";
import styles from "./ui.module.css";

/** Its content is drawn only once it is opened. */
export function Disclosure({
  label,
  open: initially = false,
  children,
}: {
  label: ReactNode;
  open?: boolean;
  children: ReactNode;
}) {
  const [open, setOpen] = useState(initially);
  return (
    <details className={styles.disclosure} open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{label}</summary>
      {open && <div>{children}</div>}
    </details>
  );
}
