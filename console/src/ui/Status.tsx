import { visible } from "@/text/visible";
import { sentence } from "./format";
import { Tag, type Tone } from "./Tag";

// One colour for one meaning on every page. A word that is not here is neutral.
const WORDS: Record<Exclude<Tone, "neutral">, string[]> = {
  good: [
    "allow",
    "approved",
    "used",
    "executed",
    "passed",
    "delivered",
    "active",
    "accepted",
    "upheld",
    "clean",
    "finished",
    "healthy",
  ],
  warn: [
    "hold",
    "held",
    "pending",
    "open",
    "medium",
    "not_run",
    "unknown",
    "unseen",
    "write",
    "unscanned",
    "partial",
    "paused",
  ],
  bad: ["deny", "denied", "rejected", "failed", "critical", "high", "suspended", "flagged", "failing"],
  info: ["running", "queued", "released", "pinned", "fetch", "cleared"],
};

const TONES = new Map(Object.entries(WORDS).flatMap(([tone, words]) => words.map((word) => [word, tone as Tone])));

export const toneOf = (word: string): Tone => TONES.get(word) ?? "neutral";

/** One of the API's words for a state, a verdict, an effect or a severity. */
export function Status({ children }: { children: string }) {
  return <Tag tone={toneOf(children)}>{sentence(visible(children))}</Tag>;
}
