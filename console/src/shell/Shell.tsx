import { Burger, Drawer } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { Eye, Lock, WifiOff } from "lucide-react";
import { usePathname } from "next/navigation";
import type { ReactNode } from "react";
import { useLive, useWaiting } from "@/api/live";
import { holds, useSession } from "@/session/session";
import { Page } from "@/ui/Page";
import { Panel } from "@/ui/Panel";
import { Empty } from "@/ui/states";
import { Account } from "./Account";
import { Brand } from "./Brand";
import { Navigation } from "./Navigation";
import { PLACES, type Place } from "./places";
import styles from "./shell.module.css";
import { ShortcutHelp } from "./ShortcutHelp";

const CONNECTION = {
  connecting: ["neutral", "Connecting"],
  live: ["good", "Live"],
  lost: ["bad", "Offline"],
} as const;

function NotForYou({ place }: { place: Place }) {
  return (
    <Page title={place.label}>
      <Panel>
        <Empty icon={Lock} title="Your role cannot use this page">
          It needs the role {place.roles.join(", ")} or admin. An admin can give you one.
        </Empty>
      </Panel>
    </Page>
  );
}

export function Shell({ observing, children }: { observing: boolean; children: ReactNode }) {
  const session = useSession();
  const path = usePathname();
  const connection = useLive();
  const held = useWaiting()?.approvals;
  const [menuOpen, menu] = useDisclosure();
  const [helpOpen, help] = useDisclosure();
  const place = PLACES.find((each) => each.path === path);
  const [tone, words] = CONNECTION[connection];
  return (
    <div className={styles.shell}>
      <title>{`${held ? `(${held}) ` : ""}${place ? `${place.label} · ` : ""}Sentinel`}</title>
      <header className={styles.side}>
        <a href="#content" className={styles.skip}>
          Skip to the content
        </a>
        <div className={styles.top}>
          <Brand />
          <span className={styles.connection} data-tone={tone}>
            {words}
          </span>
          <Burger hiddenFrom="md" size="sm" aria-label="Menu" aria-expanded={menuOpen} onClick={menu.open} />
        </div>
        <div className={styles.wide}>
          <Navigation />
          <Account onHelp={help.open} />
        </div>
      </header>
      <Drawer opened={menuOpen} onClose={menu.close} position="right" size={280} title="Menu">
        <div className={styles.narrow}>
          <Navigation onGo={menu.close} />
          <Account />
        </div>
      </Drawer>
      <ShortcutHelp opened={helpOpen} onOpen={help.open} onClose={help.close} />
      <main id="content" tabIndex={-1} className={styles.main}>
        {connection === "lost" && (
          <div className={styles.banner} data-tone="bad" data-sticky role="alert">
            <WifiOff size={15} /> Connection lost. What you see may be out of date. Reconnecting…
          </div>
        )}
        {observing && (
          <div className={styles.banner} data-tone="warn">
            <Eye size={15} /> Observe mode: verdicts are recorded, but calls that the rules would hold or deny still
            run.
          </div>
        )}
        {place && !holds(session, place.roles) ? <NotForYou place={place} /> : children}
      </main>
    </div>
  );
}
