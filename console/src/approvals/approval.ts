import { useClock } from "@/api/clock";
import type { Schema } from "@/api/client";

export type Approval = Schema["Approval"];

/** Its state by the clock: time runs out here before the server has said so. */
export function useStanding(approval: Approval): Approval["state"] {
  const late = useClock((now) => now >= Date.parse(approval.expires_at));
  return late && (approval.state === "pending" || approval.state === "approved") ? "expired" : approval.state;
}

/**
 * Oldest first, so that a new hold is added at the end and moves no row.
 * The one on screen keeps its place even once it is decided, so that "next" still means the same.
 */
export function arrange(pending: Approval[], shown: Approval | undefined): Approval[] {
  const rows = shown ? [...pending.filter(({ id }) => id !== shown.id), shown] : pending;
  return rows.toSorted((a, b) => Date.parse(a.created_at) - Date.parse(b.created_at) || a.id.localeCompare(b.id));
}

/** The row after or before `id`, going round at the ends. */
export function neighbour(rows: Approval[], id: string | undefined, step: 1 | -1): Approval | undefined {
  const at = rows.findIndex((row) => row.id === id);
  const found = at < 0 ? rows[0] : rows.at((at + step) % rows.length);
  return found?.id === id ? undefined : found;
}

/** Those of unknown origin first. */
export function worstFirst(targets: Approval["targets"]): Approval["targets"] {
  return targets.toSorted((a, b) => Number(b.origin === "unknown") - Number(a.origin === "unknown"));
}
