import { oneOf, type Params } from "@/ui/address";

export const VERDICTS = ["allow", "hold", "deny"] as const;
export const FILTERS = ["q", "kind", "agent", "tool", "verdict", "actor", "conversation", "since", "until"] as const;

function instant(text: string | null | undefined): string | undefined {
  const time = Date.parse(text ?? "");
  return Number.isNaN(time) ? undefined : new Date(time).toISOString();
}

/** The search that an address asks for. The table and the exports all use it, so they cannot differ. */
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
  const whole = oneLine([...rules, ...told].join(" · "));
  return whole.length > LONGEST_SUMMARY ? whole.slice(0, LONGEST_SUMMARY) + "…" : whole;
}

const oneLine = (text: string) => text.replace(/(?:\r?\n|\t)+/g, " ");

export interface Excerpt {
  path: string;
  before: string;
  match: string;
  after: string;
}

const AROUND = 40;

/** Where in a record's detail the searched text stands first, in a value or in a key. */
export function excerpt(value: unknown, wanted: string, path: string[] = []): Excerpt | undefined {
  if (typeof value === "object" && value !== null) {
    for (const [key, item] of Object.entries(value)) {
      const found =
        excerpt(item, wanted, [...path, key]) ?? (Array.isArray(value) ? undefined : excerpt(key, wanted, path));
      if (found) return found;
    }
    return undefined;
  }
  const literal = wanted.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const found = new RegExp(`(?=(${literal}))(?<=(.?)(.{0,${AROUND}}))\\1(.{0,${AROUND}})(.?)`, "isu").exec(
    String(value),
  );
  if (!found) return undefined;
  const [, match = "", earlier, before = "", after = "", later] = found;
  return {
    path: path.join("."),
    before: (earlier ? "…" : "") + oneLine(before),
    match: oneLine(match),
    after: oneLine(after) + (later ? "…" : ""),
  };
}
