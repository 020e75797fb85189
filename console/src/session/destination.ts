/** A one-time link is made without knowing which view asked for a sign-in, and often opens in another tab. */

import { safeNext } from "@/shell/places";

const KEY = "sentinel.destination";
const KEPT_MS = 3_600_000;

export function rememberDestination(next: string): void {
  localStorage.setItem(KEY, `${Date.now() + KEPT_MS} ${next}`);
}

/** The view that last sent this browser to sign in, if that was lately. It is given once. */
export function takeDestination(): string {
  const [until, next] = (localStorage.getItem(KEY) ?? "").split(" ");
  localStorage.removeItem(KEY);
  return safeNext(Number(until) > Date.now() ? next : undefined);
}
