import { expect, test } from "vitest";
import { duration, relative } from "./format";

test.each([
  [-5, "0 s"],
  [59.9, "59 s"],
  [61, "1 min 1 s"],
  [3599, "59 min 59 s"],
  [3659, "1 h"],
  [90_000, "1 d 1 h"],
])("%d seconds are %s, never more", (seconds, words) => {
  expect(duration(seconds)).toBe(words);
});

test("past and future are told apart", () => {
  expect([-120_000, 2000, 7_200_000].map(relative)).toEqual(["2 min ago", "just now", "in 2 h"]);
});
