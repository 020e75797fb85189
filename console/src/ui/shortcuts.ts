import { useHotkeys, useLocalStorage } from "@mantine/hooks";

/** Single keys get in the way of speech input, so they can be turned off. */
export function useShortcutsOn() {
  return useLocalStorage({ key: "sentinel.shortcuts", defaultValue: true });
}

/** Keys that do nothing while someone types, while a dialog or a menu is open, or when they are held down. */
export function useShortcuts(actions: Record<string, () => void>): void {
  const [on] = useShortcutsOn();
  useHotkeys(
    Object.entries(actions).map(([key, act]) => [
      key,
      (event) => {
        if (!on || event.repeat || document.querySelector("[role=dialog], [role=menu]")) return;
        event.preventDefault();
        act();
      },
      { preventDefault: false },
    ]),
  );
}
