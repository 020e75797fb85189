/** The server's stream of events, kept open. */

// The server pings every five seconds.
const SILENCE = 12_000;
const RETRIES = [500, 1000, 2000, 3000];

export interface Listener {
  /** On each connection. Events may have been missed before it. */
  ready: () => void;
  changed: (topic: string) => void;
  lost: () => void;
}

/** Gives the function that stops it. */
export function follow(listener: Listener): () => void {
  let source: EventSource | undefined;
  let timer: ReturnType<typeof setTimeout> | undefined;
  let failures = 0;

  function after(milliseconds: number, act: () => void) {
    clearTimeout(timer);
    timer = setTimeout(act, milliseconds);
  }

  // An EventSource gives up for good after an error status, and never notices a link that has gone silent.
  function drop() {
    source?.close();
    listener.lost();
    after(RETRIES[Math.min(failures++, RETRIES.length - 1)] ?? 0, connect);
  }

  function connect() {
    const alive = () => after(SILENCE, drop);
    alive();
    source = new EventSource("/v1/events");
    source.addEventListener("error", drop);
    source.addEventListener("ping", alive);
    source.addEventListener("ready", () => {
      failures = 0;
      alive();
      listener.ready();
    });
    source.addEventListener("changed", (event: MessageEvent<string>) => {
      alive();
      listener.changed((JSON.parse(event.data) as { topic: string }).topic);
    });
  }

  connect();
  return () => {
    clearTimeout(timer);
    source?.close();
  };
}
