import { useLocalStorage } from "@mantine/hooks";
import { useSession } from "@/session/session";

/** Text that is kept in this browser as it is typed, for this person, until `forget` is called. */
export function useDraft(name: string, initial = ""): [text: string, keep: (text: string) => void, forget: () => void] {
  const key = `sentinel.draft.${JSON.stringify([useSession().name, name])}`;
  // Only what was typed is stored, so that `initial` can change and an untouched form leaves nothing behind.
  const [text, keep, forget] = useLocalStorage<string | undefined>({ key, getInitialValueInEffect: false });
  return [text ?? initial, keep, forget];
}
