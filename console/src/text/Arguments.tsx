import { diffArrays } from "diff";
import { memo } from "react";
import styles from "./text.module.css";
import { Untrusted } from "./Untrusted";
import { Code, Value } from "./Value";

// Past these, an edit is shown as any other arguments are.
const MOST_LINES = 2000;
const MOST_EDITS = 1000;
const CHANGES: Record<string, string | undefined> = { "+": "added", "-": "removed" };

function editLines(before: string, after: string): string[] | undefined {
  const runs = diffArrays(before.split("\n"), after.split("\n"), { maxEditLength: MOST_EDITS });
  return runs?.flatMap((run) => run.value.map((text) => (run.added ? "+" : run.removed ? "-" : " ") + text));
}

/** The arguments that are best read as code, with their lines if they are an edit or a patch. */
function asCode(given: Record<string, unknown>): { keys: string[]; lines?: string[] } | undefined {
  const { old_string: before, new_string: after } = given;
  if (typeof before === "string" && typeof after === "string") {
    const lines = editLines(before, after);
    return lines && lines.length <= MOST_LINES ? { keys: ["old_string", "new_string"], lines } : undefined;
  }
  for (const key of ["command", "cmd", "input", "patch"]) {
    const text = given[key];
    if (typeof text !== "string") continue;
    const lines = text.startsWith("*** Begin Patch") ? text.split("\n") : undefined;
    if (lines && lines.length <= MOST_LINES) return { keys: [key], lines };
    if (key.startsWith("c")) return { keys: [key] };
  }
}

/** A call's arguments, whole. A command is shown as code, and an edit as the lines that it removes and adds. */
export const Arguments = memo(function Arguments({ value }: { value: unknown }) {
  const given = (value ?? {}) as Record<string, unknown>;
  const code = asCode(given);
  if (!code) return <Value value={value} />;
  const rest = Object.entries(given).filter(([key]) => !code.keys.includes(key));
  return (
    <div>
      {rest.length > 0 && <Value value={Object.fromEntries(rest)} />}
      <figure className={styles.listing}>
        <figcaption>{code.keys.join(" → ")}</figcaption>
        {code.lines ? (
          <pre className={styles.code}>
            {code.lines.map((line, index) => (
              <span key={index} data-change={CHANGES[line.charAt(0)] ?? "same"}>
                <Untrusted lines>{line}</Untrusted>
              </span>
            ))}
          </pre>
        ) : (
          <Code>{String(given[code.keys[0] ?? ""])}</Code>
        )}
      </figure>
    </div>
  );
});
