import { QueryObserver } from "@tanstack/react-query";
import { expect, test, vi } from "vitest";
import { createCache, refresher } from "./cache";
import { api, reply, setCsrfToken } from "./client";
import { now, setClock } from "./clock";

test("a change carries the session's CSRF token", async () => {
  const fetch = vi.fn<(request: Request) => Response>(() => new Response(null, { status: 204 }));
  vi.stubGlobal("fetch", fetch);
  setCsrfToken("of-this-session");
  await reply(api.DELETE("/v1/session"));
  expect(fetch.mock.lastCall?.[0].headers.get("Sentinel-CSRF")).toBe("of-this-session");
});

test("a change that gets no answer is not said to have failed", async () => {
  vi.stubGlobal("fetch", () => Promise.reject(new TypeError("Failed to fetch")));
  await expect(reply(api.DELETE("/v1/session"))).rejects.toThrow("may not have gone through");
});

test("a proxy's error page becomes a short refusal", async () => {
  vi.stubGlobal("fetch", () => new Response("<h1>Bad gateway</h1>", { status: 502 }));
  await expect(reply(api.GET("/v1/waiting"))).rejects.toThrow("The server answered 502");
});

test("the clock follows the server's when the browser's is wrong", () => {
  vi.useFakeTimers({ now: new Date("2030-01-01T12:00:00Z") });
  setClock("Tue, 01 Jan 2030 12:10:00 GMT");
  expect(new Date(now()).toISOString()).toBe("2030-01-01T12:10:00.000Z");
  setClock("Tue, 01 Jan 2030 11:59:59 GMT");
  expect(now()).toBe(Date.now());
});

test("a burst of events during a read ends in one more read, which sees the last of them", async () => {
  const cache = createCache();
  let [holds, reads] = [0, 0];
  async function queryFn() {
    const seen = holds;
    reads++;
    await new Promise((done) => setTimeout(done));
    return seen;
  }
  const stop = new QueryObserver(cache, { queryKey: ["approvals"], queryFn }).subscribe(() => undefined);
  const refresh = refresher(cache);
  await Promise.all(
    Array.from({ length: 50 }, () => {
      holds++;
      return refresh("approvals");
    }),
  );
  stop();
  expect([cache.getQueryData(["approvals"]), reads]).toEqual([50, 2]);
});

test("an event does not freeze the tab while a read of a page that has been left is still under way", async () => {
  const cache = createCache();
  const queryFn = () => new Promise<never>(() => undefined);
  new QueryObserver(cache, { queryKey: ["audit", "overview"], queryFn }).subscribe(() => undefined)();
  const invalidate = cache.invalidateQueries.bind(cache);
  let rounds = 0;
  cache.invalidateQueries = (...given) =>
    ++rounds > 100 ? Promise.reject(new Error("it spins")) : invalidate(...given);
  await refresher(cache)("audit");
  expect(rounds).toBe(1);
});

test("a slow reply, which is dated from its start, does not set the clock back", async () => {
  vi.useFakeTimers({ now: new Date("2030-01-01T12:00:00Z") });
  vi.stubGlobal("fetch", () => {
    const headers = { Date: new Date().toUTCString() };
    vi.advanceTimersByTime(60_000);
    return Response.json({}, { headers });
  });
  await reply(api.POST("/v1/playground/probes", { body: { detector: true } }));
  expect(now()).toBe(Date.now());
});
