import { memo } from "react";
import { isText, jsonText } from "../api/integers";
import styles from "./text.module.css";
import { Untrusted } from "./Untrusted";

// Past these, a tree is too slow or too narrow, and the value is shown, still whole, as JSON text.
const MOST_ROWS = 1000;
const MOST_DEPTH = 4;

const isContainer = (value: unknown): value is object => typeof value === "object" && value !== null;

function rowsIn(value: unknown): number {
  return isContainer(value) ? Object.values(value).reduce((sum: number, item) => sum + rowsIn(item), 1) : 1;
}

/** A value that is not a string keeps its JSON form. */
export function asText(value: unknown): string {
  return isText(value) ? value : jsonText(value);
}

export function Code({ children }: { children: string }) {
  return (
    <pre className={styles.code}>
      <Untrusted lines>{children}</Untrusted>
    </pre>
  );
}

export function Json({ value }: { value: unknown }) {
  return <Code>{jsonText(value, 2)}</Code>;
}

/** What is too large to stand beside its key. */
function goesBelow(key: string, item: unknown): boolean {
  if (isContainer(item)) return Object.keys(item).length > 0;
  return key.length > 24 || (typeof item === "string" && item.length > 120);
}

function Node({ value, depth }: { value: unknown; depth: number }) {
  if (isText(value)) {
    return (
      <span className={styles.string}>
        <Untrusted lines>{value}</Untrusted>
      </span>
    );
  }
  const entries = isContainer(value) ? Object.entries(value) : [];
  // RFC 8785 writes a number as JSON.stringify does, so this is the very text that was digested.
  if (entries.length === 0) return <span className={styles.literal}>{jsonText(value)}</span>;
  if (depth >= MOST_DEPTH) return <Json value={value} />;
  return (
    <dl className={styles.tree}>
      {entries.map(([key, item]) => (
        <div key={key} data-below={goesBelow(key, item) || undefined}>
          <dt>{Array.isArray(value) ? <i>[{key}]</i> : <Untrusted>{key || '""'}</Untrusted>}</dt>
          <dd>
            <Node value={item} depth={depth + 1} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** A JSON value, whole: nothing is folded, cut or reformatted, and a string never looks like a number. */
export const Value = memo(function Value({ value }: { value: unknown }) {
  return rowsIn(value) > MOST_ROWS ? <Json value={value} /> : <Node value={value ?? null} depth={0} />;
});
