import { render } from "@testing-library/react";
import { expect, test } from "vitest";
import { markLargeIntegers } from "../api/integers";
import { Value } from "./Value";

const draw = (json: string) => render(<Value value={JSON.parse(markLargeIntegers(json))} />).container;

// As Python sends it, and as RFC 8785 writes it.
test.each([
  ["1234567.891", "1234567.891"],
  ["100.0", "100"],
  ["1e+16", "10000000000000000"],
  ["1e+21", "1e+21"],
  ["1e-07", "1e-7"],
  ["0.30000000000000004", "0.30000000000000004"],
  ["9007199254740991", "9007199254740991"],
  ["-812345678901234567", "-812345678901234567"],
  ["0.12345678901234568", "0.12345678901234568"],
  ["-0.0", "0"],
])("the number %s is shown as it was digested", (sent, digested) => {
  expect(draw(`{"amount": ${sent}}`).querySelector("dd")?.textContent).toBe(digested);
});

test("a string is marked off from the number, null or list that it spells", () => {
  const cells = [...draw(`["900", 900, "null", null, "[]", []]`).querySelectorAll("dd")];
  expect(cells.map((cell) => cell.textContent)).toEqual(["900", "900", "null", "null", "[]", "[]"]);
  expect(cells.map((cell) => !!cell.querySelector("bdi"))).toEqual([true, false, true, false, true, false]);
});

test("markup and links stay text, in keys and in values", () => {
  const markup = "<img src=x onerror=alert(1)><a href='https://evil.example'>here</a> https://evil.example";
  const drawn = draw(JSON.stringify({ [markup]: markup }));
  expect(drawn.querySelector("img, a")).toBeNull();
  expect(drawn.textContent).toBe(markup + markup);
});

test.each([
  ["deep", "[".repeat(60) + '"last\\u202E"' + "]".repeat(60)],
  ["long", JSON.stringify([...Array<number>(5000).fill(1), "last\u202E"])],
])("a %s value is still shown whole", (_, json) => {
  expect(draw(json).textContent).toContain('"lastU+202E"');
});

test("a large integer keeps its digits in JSON text too, and digits in a string stay a string", () => {
  const deep = '[[[[[[812345678901234567, "a\\" 812345678901234567"]]]]]]';
  expect(draw(deep).querySelector("pre")?.textContent).toMatch(/\s812345678901234567,\s+"a\\" 812345678901234567"/);
});
