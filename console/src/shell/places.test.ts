import { expect, test } from "vitest";
import type { Role } from "@/session/session";
import { sessionOf } from "@/testing/stage";
import { placesFor, safeNext } from "./places";

test.each<[Role[], string]>([
  [["approver"], "Approvals Overview Conversations Policy Agents"],
  [["auditor"], "Overview Conversations Audit Policy Agents Settings"],
  [["publisher"], "Agents Settings"],
  [["approver", "publisher"], "Approvals Overview Conversations Policy Agents Settings"],
  [["admin"], "Approvals Overview Conversations Audit Policy Agents Settings"],
])("%j sees %s", (roles, labels) => {
  expect(placesFor(sessionOf("ann", ...roles)).map((place) => place.label)).toEqual(labels.split(" "));
});

test.each([
  "https://evil.example/approvals/",
  "//evil.example",
  "/\\evil.example",
  "javascript:alert(1)",
  "/approvals/../v1/audit/export",
  "",
])("signing in does not lead to %j", (next) => expect(safeNext(next)).toBe("/"));

test("signing in leads back to a half-written dispute", () => {
  expect(safeNext("/agents/?name=bot&dispute=f1")).toBe("/agents/?name=bot&dispute=f1");
});
