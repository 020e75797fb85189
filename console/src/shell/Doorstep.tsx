import type { ReactNode } from "react";
import { Brand } from "./Brand";
import styles from "./shell.module.css";

/** The frame of what is shown outside a session. */
export function Doorstep({ title, children }: { title: string; children: ReactNode }) {
  return (
    <main className={styles.doorstep}>
      <title>{`${title} · Sentinel`}</title>
      <Brand />
      <div className={styles.card}>
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}
