import { useDocumentVisibility } from "@mantine/hooks";
import { useQuery, useQueryClient } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { refresher, SESSION, TOPICS } from "./cache";
import { api, reply } from "./client";
import { follow } from "./events";

export type Connection = "connecting" | "live" | "lost";

/** Keeps every query of a live topic current. */
export function useLive(): Connection {
  const cache = useQueryClient();
  const [connection, setConnection] = useState<Connection>("connecting");
  // A browser allows six connections to a host, so only a tab in view holds one.
  const inView = useDocumentVisibility() === "visible";
  useEffect(() => {
    if (!inView) return;
    const refresh = refresher(cache);
    return follow({
      ready() {
        setConnection("live");
        [...TOPICS, "waiting"].forEach(refresh);
        void cache.refetchQueries({ type: "active", predicate: (query) => query.state.status === "error" });
      },
      changed(topic) {
        void refresh(topic);
        if (topic !== "audit") void refresh("waiting");
      },
      lost() {
        setConnection("lost");
        // The stream also ends when the session does.
        void cache.invalidateQueries({ queryKey: SESSION }, { cancelRefetch: false });
      },
    });
  }, [cache, inView]);
  return connection;
}

/** How much waits for this person. It is polled too, for the title of a tab that is out of view. */
export function useWaiting() {
  return useQuery({
    queryKey: ["waiting"],
    queryFn: () => reply(api.GET("/v1/waiting")),
    refetchInterval: 20_000,
    refetchIntervalInBackground: true,
  }).data;
}
