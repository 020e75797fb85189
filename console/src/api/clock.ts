/** The server's time, which is the one that approvals expire by. */

import { useSyncExternalStore } from "react";

// A Date header is cut to whole seconds and takes time to arrive, so a smaller difference says nothing.
const LEAST_SKEW = 3000;
const SLOWEST_REPLY = 2000;

let skew = 0;

/** A reply is dated at some moment since it was `asked` for, so a slow one says nothing either. */
export function setClock(dateHeader: string | null, asked = Date.now()): void {
  const difference = Date.parse(dateHeader ?? "") - Date.now();
  if (Number.isNaN(difference) || Date.now() - asked > SLOWEST_REPLY) return;
  skew = Math.abs(difference) < LEAST_SKEW ? 0 : difference;
}

export const now = () => Date.now() + skew;

function everySecond(tick: () => void) {
  const timer = setInterval(tick, 1000);
  return () => clearInterval(timer);
}

/** What `read` makes of the time. The component is drawn again only when that changes. */
export function useClock<T extends string | number | boolean>(read: (now: number) => T): T {
  const snapshot = () => read(Math.floor(now() / 1000) * 1000);
  return useSyncExternalStore(everySecond, snapshot, snapshot);
}
