import { expect, test } from "vitest";
import { href } from "@/ui/address";
import { excerpt, searchOf, summarise } from "./search";

test("the export gets the search's filters, and nothing else from the address", () => {
  const search = searchOf({
    q: "a&kind=b",
    verdict: "maybe",
    since: "2030-01-01T02:00+02:00",
    until: "soon",
    record: "7",
  });
  expect(href("/export", search)).toBe("/export?q=a%26kind%3Db&since=2030-01-01T00%3A00%3A00.000Z");
});

test("a summary names the rules, and copes with any detail", () => {
  expect(summarise({ call: "call_1", status: "held", reasons: [{ rule: "unknown-target", message: "…" }] })).toBe(
    "unknown-target · held",
  );
  expect([null, "text", [], { name: {} }].map(summarise)).toEqual(["", "", "", ""]);
});

test("an excerpt shows what matched, in any letter case, and where", () => {
  const body = `${"x".repeat(99)}\r\nTo Eve+1@x.example\tnow`;
  expect(excerpt({ call: 1, arguments: { mails: [{ body }] } }, "eve+1@")).toEqual({
    path: "arguments.mails.0.body",
    before: `…${"x".repeat(35)} To `,
    match: "Eve+1@",
    after: "x.example now",
  });
  expect(excerpt({ arguments: { needle: null } }, "needle")?.path).toBe("arguments");
  expect(excerpt({ a: ["b"] }, "0")).toBeUndefined();
});
