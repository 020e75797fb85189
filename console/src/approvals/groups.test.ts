import { expect, test } from "vitest";
import { held } from "@/testing/approvals";
import type { Approval } from "./approval";
import { groupsOf, splitter } from "./groups";

const label = (id: string, changes: Partial<Approval> = {}) =>
  held(id, 1, { tool: "label", arguments: { ticket: id, label: "bug" }, ...changes });

test("a hold that raises another question, or hides something, joins no group", () => {
  const odd = [
    label("tool", { tool: "close" }),
    label("extra", { arguments: { ticket: 1, label: "bug", notify: "eve" } }),
    label("invisible", { arguments: { ticket: "1\u202E", label: "bug" } }),
    label("rule", { reasons: [{ rule: "budget", message: "" }] }),
    label("masked", { masked: true }),
    label("own", { cannot_approve: "this is your own conversation" }),
  ];
  expect(groupsOf([label("a"), ...odd, label("b")]).map((group) => group.map(({ id }) => id))).toEqual([["a", "b"]]);
});

test("every argument is shown as shared or as a call's own, whatever its name or type", () => {
  const given = ['{"n": 1, "same": [1], "__proto__": "a"}', '{"n": "1", "same": [1], "__proto__": "b"}'];
  const group = given.map((text) => label("a", { arguments: JSON.parse(text) as Approval["arguments"] }));
  const { shared, own } = splitter(group);
  expect(group.map((each) => JSON.stringify([shared(each), own(each)]))).toEqual([
    '[{"same":[1]},{"n":1,"__proto__":"a"}]',
    '[{"same":[1]},{"n":"1","__proto__":"b"}]',
  ]);
});
