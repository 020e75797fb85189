// JavaScript rounds an integer past 2^53, and an approver must see the very digits that will be sent. So such an integer
// is read as a string that starts with NUL, which no argument can hold.

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const MARKED = /^"\\u0000(-?\d+)"$/;

/** JSON text in which each large integer is a marked string. */
export function markLargeIntegers(json: string): string {
  if (!/\d{16}/.test(json)) return json;
  return json.replace(TOKEN, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"\\u0000${token}"` : token,
  );
}

/** As `JSON.stringify`, with each marked string as the integer that it stands for. */
export function jsonText(value: unknown, indent?: number): string {
  const json = JSON.stringify(value ?? null, null, indent);
  return json.includes("\\u0000") ? json.replace(TOKEN, (token) => MARKED.exec(token)?.[1] ?? token) : json;
}

export const isText = (value: unknown): value is string =>
  typeof value === "string" && !(value.startsWith("\0") && MARKED.test(JSON.stringify(value)));
