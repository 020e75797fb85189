import { useClock } from "@/api/clock";
import type { Schema } from "@/api/client";
import { conceals } from "@/text/visible";

export type Approval = Schema["Approval"];

export const ANY_TARGET = "*";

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

function hidesText(value: unknown): boolean {
  if (typeof value === "string") return conceals(value);
  return (
    typeof value === "object" &&
    value !== null &&
    Object.entries(value).some(([key, item]) => conceals(key) || hidesText(item))
  );
}

/** What points to an attack, for the top of the page: on a phone the evidence itself is further down. */
export function concernsOf({ targets, copied, flags, arguments: given }: Approval): string[] {
  const unknown = targets.filter(({ origin }) => origin === "unknown");
  const found = {
    "Target from untrusted content": unknown.some(({ passage }) => passage),
    "Target of unknown origin": unknown.some(({ passage }) => !passage),
    "Copies untrusted text": copied.length > 0,
    "Injection flagged": flags.some(({ state }) => state === "flagged"),
    "Hidden characters": hidesText(given),
  };
  return Object.entries(found).flatMap(([concern, holds]) => (holds ? [concern] : []));
}
