import { Timer } from "lucide-react";
import { useClock } from "@/api/clock";
import { dateTime, duration } from "@/ui/format";
import styles from "./approvals.module.css";

const SOON = 300;

export function TimeLeft({ until, brief }: { until: string; brief?: boolean }) {
  const seconds = (now: number) => Math.max(0, (Date.parse(until) - now) / 1000);
  const soon = useClock((now) => seconds(now) < SOON);
  // Seconds tick only once they matter.
  const words = useClock((now) => duration(seconds(now), brief || (!soon && seconds(now) < 3600) ? 1 : 2));
  return (
    <time
      className={styles.timeLeft}
      dateTime={until}
      title={`Expires ${dateTime(new Date(until))}`}
      data-soon={soon}
      data-brief={brief}
    >
      {!brief && <Timer size={15} />}
      {words} left
    </time>
  );
}
