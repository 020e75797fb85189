import { concernsOf, type Approval } from "./approval";

/** As many as the API decides in one request. */
const LARGEST = 200;

/** The same for holds that raise the same question. Null for one that has to be read by itself. */
function likeness(approval: Approval): string | null {
  if (approval.digest === null || approval.masked || approval.cannot_approve || approval.earlier_rejection) return null;
  return JSON.stringify([
    [approval.agent, approval.tool, approval.effect, approval.required],
    approval.reasons.map(({ rule }) => rule),
    Object.keys(approval.arguments).toSorted(),
    concernsOf(approval),
  ]);
}

/** Sets of two or more alike holds, each in the queue's order. */
export function groupsOf(pending: Approval[]): Approval[][] {
  const groups = new Map<string, Approval[]>();
  for (const approval of pending) {
    const key = likeness(approval);
    if (key === null) continue;
    const group = groups.get(key) ?? [];
    groups.set(key, group);
    if (group.length < LARGEST) group.push(approval);
  }
  return [...groups.values()].filter((group) => group.length > 1);
}

export function differs(group: Approval[], read: (approval: Approval) => unknown): boolean {
  return new Set(group.map((approval) => JSON.stringify(read(approval)))).size > 1;
}

/** A call's arguments in two parts: those that the whole group shares, and the others. */
export function splitter(group: Approval[]) {
  const names = Object.keys(group[0]?.arguments ?? {});
  const different = new Set(names.filter((name) => differs(group, (approval) => approval.arguments[name])));
  const part = (own: boolean) => (approval: Approval) =>
    Object.fromEntries(Object.entries(approval.arguments).filter(([name]) => different.has(name) === own));
  return { shared: part(false), own: part(true) };
}
