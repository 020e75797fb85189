import { jsonText } from "../api/integers";

import { diffArrays } from "diff";

export interface Line {
  change: "added" | "removed" | "same";
  text: string;
}

// A hostile server chooses one side, so the search for the shortest difference is bounded.
const MOST_EDITS = 2000;

const linesOf = (value: unknown) => jsonText(value, 2).split("\n");

/** Every line of both, so that nothing of the new definition goes unread. */
export function difference(before: unknown, after: unknown): Line[] {
  const [old, fresh] = [linesOf(before), linesOf(after)];
  const runs = diffArrays(old, fresh, { maxEditLength: MOST_EDITS }) ?? [
    { value: old, added: false, removed: true },
    { value: fresh, added: true, removed: false },
  ];
  return runs.flatMap(({ value, added, removed }) =>
    value.map((text): Line => ({ change: added ? "added" : removed ? "removed" : "same", text })),
  );
}
