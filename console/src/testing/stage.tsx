import { MantineProvider } from "@mantine/core";
import { QueryClientProvider } from "@tanstack/react-query";
import { configure, render } from "@testing-library/react";
import type { ReactNode } from "react";
import { vi } from "vitest";
import { createCache } from "@/api/cache";
import { SessionContext, type Session } from "@/session/session";

// Generous, since it is only reached when a test fails.
configure({ asyncUtilTimeout: 15_000 });

export function sessionOf(name: string, ...roles: Session["roles"]): Session {
  return { name, roles, teams: {}, method: "key", expires_at: "2999-01-01T00:00:00Z", csrf_token: "" };
}

export function show(page: ReactNode, session = sessionOf("ann", "approver")) {
  const cache = createCache();
  const shown = render(
    <MantineProvider env="test" withCssVariables={false} withGlobalClasses={false}>
      <QueryClientProvider client={cache}>
        <SessionContext value={session}>{page}</SessionContext>
      </QueryClientProvider>
    </MantineProvider>,
  );
  return { ...shown, cache };
}

export const problem = (status: number, detail: string) => Response.json({ status, detail }, { status });

/** Answers the console's requests by their path. Gives the list of those that asked for a change. */
export function serve(answer: (path: string) => unknown) {
  const changes: { path: string; body: unknown }[] = [];
  vi.stubGlobal("fetch", async (request: Request) => {
    const path = new URL(request.url).pathname;
    if (request.method !== "GET") changes.push({ path, body: JSON.parse((await request.text()) || "null") });
    const found = answer(path);
    return found instanceof Response ? found : Response.json(found);
  });
  return changes;
}
