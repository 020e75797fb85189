import { beforeEach, expect, test, vi } from "vitest";
import { follow } from "./events";

let streams: Stream[] = [];

class Stream extends EventTarget {
  closed = false;
  constructor() {
    super();
    streams.push(this);
  }
  close() {
    this.closed = true;
  }
}

const send = (type: string, data?: string) => streams.at(-1)?.dispatchEvent(new MessageEvent(type, { data }));

function listen() {
  const heard: string[] = [];
  const stop = follow({
    ready: () => heard.push("ready"),
    lost: () => heard.push("lost"),
    changed: (topic) => heard.push(topic),
  });
  return { heard, stop };
}

beforeEach(() => {
  streams = [];
  vi.useFakeTimers();
  vi.stubGlobal("EventSource", Stream);
});

test("a broken stream is reported, and replaced until one works", () => {
  const { heard } = listen();
  for (let failures = 0; failures < 6; failures++) {
    send("error");
    vi.advanceTimersByTime(3000);
  }
  send("ready");
  send("changed", '{"topic": "approvals"}');
  expect(heard).toEqual([...Array<string>(6).fill("lost"), "ready", "approvals"]);
  expect(streams.filter((stream) => !stream.closed)).toHaveLength(1);
});

test("silence counts as a lost connection, and pings prevent it", () => {
  const { heard } = listen();
  for (let pings = 0; pings < 10; pings++) {
    vi.advanceTimersByTime(5000);
    send("ping");
  }
  expect(heard).toEqual([]);
  vi.advanceTimersByTime(12_000);
  expect(heard).toEqual(["lost"]);
});

test("once stopped, it does not come back", () => {
  const { stop } = listen();
  send("error");
  stop();
  vi.advanceTimersByTime(60_000);
  expect(streams).toHaveLength(1);
});
