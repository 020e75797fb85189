/** What a page shows is kept in its address, so that it can be reloaded, shared and gone back to. */

import { useSearchParams } from "next/navigation";

export type Params = Record<string, string | null | undefined>;

export function href(path: string, params: Params = {}): string {
  const query = new URLSearchParams(Object.entries(params).filter((pair): pair is [string, string] => !!pair[1]));
  return query.size ? `${path}?${query}` : path;
}

export function useParams(): Record<string, string | undefined> {
  return Object.fromEntries(useSearchParams());
}

/** Changes some of this page's parameters, with no request to the server. */
export function setParams(changes: Params, how: "pushState" | "replaceState" = "pushState"): void {
  const current = Object.fromEntries(new URLSearchParams(location.search));
  history[how](null, "", href(location.pathname, { ...current, ...changes }));
}

/** `value` if it is one of `allowed`: an address can hold anything. */
export function oneOf<T extends string>(allowed: readonly T[], value: string | null | undefined): T | undefined {
  return allowed.find((each) => each === value);
}
