import { expect, test } from "vitest";
import { href } from "@/ui/address";
import { searchOf, summarise } from "./search";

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
