import { useClock } from "@/api/clock";
import { clockTime, dateTime, relative } from "./format";

export function Ago({ at }: { at: string }) {
  const words = useClock((now) => relative(Date.parse(at) - now));
  return (
    <time dateTime={at} title={dateTime(new Date(at))}>
      {words}
    </time>
  );
}

export function Timestamp({ at, timeOnly }: { at: string; timeOnly?: boolean }) {
  return (
    <time dateTime={at} title={at}>
      {(timeOnly ? clockTime : dateTime)(new Date(at))}
    </time>
  );
}
