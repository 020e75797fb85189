import { cleanup } from "@testing-library/react";
import { useSyncExternalStore } from "react";
import { afterEach, vi } from "vitest";

// Next's router is not running, so this does what it does: it follows the address as the history changes.
vi.mock("next/navigation", () => {
  function subscribe(changed: () => void) {
    addEventListener("addresschange", changed);
    return () => removeEventListener("addresschange", changed);
  }
  return {
    usePathname: () => location.pathname,
    useSearchParams: () => new URLSearchParams(useSyncExternalStore(subscribe, () => location.search)),
  };
});

for (const change of ["pushState", "replaceState"] as const) {
  history[change] = (...given) => {
    History.prototype[change].apply(history, given);
    dispatchEvent(new Event("addresschange"));
  };
}

// What jsdom lacks. The screen is a wide one.
const nothing = () => undefined;
class Observer {
  observe = nothing;
  unobserve = nothing;
  disconnect = nothing;
}
Object.assign(globalThis, {
  IS_REACT_ACT_ENVIRONMENT: false,
  matchMedia: (query: string) => ({
    matches: query.includes("min-width"),
    addEventListener: nothing,
    removeEventListener: nothing,
  }),
  scrollTo: nothing,
  ResizeObserver: Observer,
  IntersectionObserver: Observer,
});
Element.prototype.scrollIntoView = nothing;

afterEach(() => {
  cleanup();
  localStorage.clear();
  vi.useRealTimers();
  vi.unstubAllGlobals();
});
