import { oneOf, type Params } from "@/ui/address";

export const VERDICTS = ["allow", "hold", "deny"] as const;
export const FILTERS = ["q", "kind", "agent", "tool", "verdict", "actor", "conversation", "since", "until"] as const;

function instant(text: string | null | undefined): string | undefined {
  const time = Date.parse(text ?? "");
  return Number.isNaN(time) ? undefined : new Date(time).toISOString();
}

/** The search that an address asks for. The table and the CSV export both use it, so they cannot differ. */
export function searchOf(params: Params) {
  const text = (name: string) => params[name] || undefined;
  return {
    q: text("q"),
    kind: text("kind"),
    agent: text("agent"),
    tool: text("tool"),
    actor: text("actor"),
    conversation: text("conversation"),
    verdict: oneOf(VERDICTS, params.verdict),
    since: instant(params.since),
    until: instant(params.until),
  };
}

const LONGEST_SUMMARY = 140;
// The members that say most, in that order. Ids and fingerprints are left to the record's own view.
const TELLING = [
  "stage",
  "status",
  "state",
  "reason",
  "cause",
  "detail",
  "name",
  "role",
  "target",
  "provenance",
  "version",
  "score",
  "badge",
];

/** A few words from a record's detail, for its row. */
export function summarise(detail: unknown): string {
  if (typeof detail !== "object" || detail === null) return "";
  const members = new Map<string, unknown>(Object.entries(detail));
  const reasons = members.get("reasons") ?? members.get("rules");
  const rules = Array.isArray(reasons) ? reasons.map((reason: { rule?: string } | null) => reason?.rule ?? reason) : [];
  const told = TELLING.flatMap((name) => {
    const value = members.get(name);
    if (typeof value === "number") return [`${name} ${Number(value.toFixed(2))}`];
    return typeof value === "string" && value ? [value] : [];
  });
  const whole = [...rules, ...told].join(" · ");
  return whole.length > LONGEST_SUMMARY ? whole.slice(0, LONGEST_SUMMARY) + "…" : whole;
}
