/** Figures and words of the console's own. A call's arguments never pass through here. */

const COUNT = new Intl.NumberFormat("en");

export const count = (value: number) => COUNT.format(value);

export const plural = (value: number, noun: string) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export const sentence = (word: string) => word.charAt(0).toUpperCase() + word.slice(1).replaceAll("_", " ");

const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
] as const;

/** The largest one or two units, rounded down, so that the time left is never overstated. */
export function duration(seconds: number, units: 1 | 2 = 2): string {
  let rest = Math.floor(seconds);
  const first = UNITS.findIndex(([, size]) => rest >= size);
  if (first < 0) return "0 s";
  return UNITS.slice(first, first + units)
    .flatMap(([unit, size]) => {
      const amount = Math.floor(rest / size);
      rest %= size;
      return amount ? [`${amount} ${unit}`] : [];
    })
    .join(" ");
}

export function relative(milliseconds: number): string {
  if (Math.abs(milliseconds) < 10_000) return "just now";
  const span = duration(Math.abs(milliseconds) / 1000, 1);
  return milliseconds < 0 ? `${span} ago` : `in ${span}`;
}

const two = (value: number) => String(value).padStart(2, "0");

export const clockTime = (at: Date) => [at.getHours(), at.getMinutes(), at.getSeconds()].map(two).join(":");

export const day = (at: Date) => `${at.getFullYear()}-${two(at.getMonth() + 1)}-${two(at.getDate())}`;

/** In the reader's own time zone. */
export const dateTime = (at: Date) => `${day(at)} ${clockTime(at)}`;
