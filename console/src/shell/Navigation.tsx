import { usePathname } from "next/navigation";
import { useWaiting } from "@/api/live";
import { useMay, useSession } from "@/session/session";
import { count } from "@/ui/format";
import { Link } from "@/ui/Link";
import { placesFor } from "./places";
import styles from "./shell.module.css";

export function Navigation({ onGo }: { onGo?: () => void }) {
  const here = usePathname();
  const waiting = useWaiting();
  const reviewer = useMay("admin");
  const counts: Record<string, number | null | undefined> = {
    "/approvals/": (waiting?.approvals ?? 0) + (waiting?.unknown_calls ?? 0),
    "/agents/": reviewer ? waiting?.disputes : null,
  };
  return (
    <nav className={styles.nav} aria-label="Main">
      {placesFor(useSession()).map(({ path, label, icon: Icon }) => {
        const waits = counts[path];
        return (
          <Link key={path} to={path} prefetch={null} onClick={onGo} aria-current={path === here ? "page" : undefined}>
            <Icon size={16} />
            {label}
            {waits ? <b title="Waiting for you">{count(waits)}</b> : null}
          </Link>
        );
      })}
    </nav>
  );
}
