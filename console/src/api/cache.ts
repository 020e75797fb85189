import { MutationCache, QueryCache, QueryClient } from "@tanstack/react-query";
import { CSRF_HEADER, Refusal } from "./client";

export const SESSION = ["session"];

/** The key of a query that follows live events starts with its topic. */
export const TOPICS = [
  "approvals",
  "grants",
  "calls",
  "agents",
  "disputes",
  "audit",
  "tools",
  "keys",
  "webhooks",
] as const;

export function createCache(): QueryClient {
  function onError(error: Error) {
    if (error instanceof Refusal && (error.status === 401 || error.message.includes(CSRF_HEADER))) {
      void cache.invalidateQueries({ queryKey: SESSION }, { cancelRefetch: false });
    }
  }
  const cache = new QueryClient({
    queryCache: new QueryCache({ onError }),
    mutationCache: new MutationCache({ onError }),
    defaultOptions: {
      queries: {
        networkMode: "always",
        retry: (failures, error) => failures < 1 && !(error instanceof Refusal),
        retryDelay: 500,
        refetchOnWindowFocus: false,
        // It copies objects key by key, and so would drop an argument named `__proto__`.
        structuralSharing: false,
      },
      // By default a decision made offline would wait, and be sent whenever the connection came back.
      mutations: { networkMode: "always" },
    },
  });
  return cache;
}

/** Reads a topic again. However fast events come, one read is in flight, and the last starts after the last event. */
export function refresher(cache: QueryClient): (topic: string) => Promise<void> {
  const running = new Set<string>();
  const stale = new Set<string>();
  return async (topic) => {
    stale.add(topic);
    if (running.has(topic)) return;
    running.add(topic);
    while (stale.delete(topic)) {
      // Only an active one is waited for below. For any other, this loop would spin, and freeze the tab.
      if (cache.isFetching({ queryKey: [topic], type: "active" })) stale.add(topic);
      await cache.invalidateQueries({ queryKey: [topic] }, { cancelRefetch: false });
    }
    running.delete(topic);
  };
}
