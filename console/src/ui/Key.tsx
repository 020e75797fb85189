import { useShortcutsOn } from "./shortcuts";
import styles from "./ui.module.css";

/** The hint for a shortcut, on its button. Give the button `aria-keyshortcuts`. */
export function Key({ children }: { children: string }) {
  const [on] = useShortcutsOn();
  return on && <kbd className={styles.key} aria-hidden data-key={children} />;
}
