import { render } from "@testing-library/react";
import { expect, test } from "vitest";
import { Arguments } from "./Arguments";

const draw = (value: unknown) => render(<Arguments value={value} />).container;
const changes = (drawn: Element) =>
  [...drawn.querySelectorAll("[data-change]")].map((line) => [line.getAttribute("data-change"), line.textContent]);

test("an edit is shown as its lines, beside its other arguments", () => {
  const drawn = draw({ file_path: "cart.py", old_string: "a\n-b", new_string: "a\n<b>" });
  expect(changes(drawn)).toEqual([
    ["same", " a"],
    ["removed", "--b"],
    ["added", "+<b>"],
  ]);
  expect(drawn.querySelector("dl")?.textContent).toBe("file_pathcart.py");
});

test("a patch keeps every line", () => {
  expect(changes(draw({ command: "*** Begin Patch\n+a" }))).toEqual([
    ["same", "*** Begin Patch"],
    ["added", "+a"],
  ]);
});

test("a command is code in which nothing can hide", () => {
  expect(draw({ command: "one\u202E\ntwo" }).querySelector("pre")?.textContent).toBe("oneU+202E\ntwo");
});

test("an edit too long for lines is still shown whole", () => {
  expect(draw({ old_string: "", new_string: "x\n".repeat(5000) + "last" }).textContent).toContain("last");
});
