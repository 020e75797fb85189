import type { Tone } from "./Tag";
import styles from "./ui.module.css";

/** A bar for a figure that is also written beside it. */
export function Meter({ value, max, tone = "info" }: { value: number; max: number; tone?: Tone }) {
  return (
    <div className={styles.meter} data-tone={tone} aria-hidden>
      <div style={{ width: `${max > 0 ? (100 * value) / max : 0}%` }} />
    </div>
  );
}
