import { screen, waitFor, within } from "@testing-library/react";
import user from "@testing-library/user-event";
import { expect, test } from "vitest";
import { held } from "@/testing/approvals";
import { problem, serve, show } from "@/testing/stage";
import type { Approval } from "./approval";
import { Queue } from "./Queue";

async function openQueue(approvals: Approval[]) {
  history.replaceState(null, "", "/approvals/");
  const changes = serve((path) => {
    const [, , , id, verb] = path.split("/");
    const found = approvals.find((approval) => approval.id === id);
    if (!found) return { items: approvals.filter(({ state }) => state === "pending"), next: null };
    if (verb && found.state !== "pending") return problem(409, `this approval is ${found.state}, not pending`);
    if (verb === "approve") Object.assign(found, { state: "approved", approved_by: ["ann"] });
    if (verb === "reject") Object.assign(found, { state: "rejected", rejected_by: "ann" });
    return found;
  });
  const { cache } = show(<Queue />);
  await waitFor(() => expect(onScreen()).toContain("tool_"));
  return { changes, liveEvent: () => cache.invalidateQueries({ queryKey: ["approvals"] }) };
}

const onScreen = () => document.querySelector("h2")?.textContent;
const approveButton = () => screen.queryByText("Approve")?.closest("button");
const ready = () => waitFor(() => expect(approveButton()?.disabled).toBe(false));

test("A alone approves nothing; Enter then sends the digest on screen", async () => {
  const { changes } = await openQueue([held("a", 1), held("b", 2)]);
  await ready();
  await user.keyboard("a");
  expect(changes).toEqual([]);
  await user.keyboard("{Enter}");
  await screen.findByText("ann (you)");
  // Nor does a repeated habit reach the next call.
  await user.keyboard("a{Enter}");
  expect(onScreen()).toContain("tool_a");
  expect(changes).toEqual([{ path: "/v1/approvals/a/approve", body: { digest: "digest-a" } }]);
});

test("when another person decides the call on screen, it stays there and says so, and keys reach no other", async () => {
  const approvals = [held("a", 1), held("b", 2)];
  const { changes, liveEvent } = await openQueue(approvals);
  await ready();
  await user.keyboard("a");
  approvals[0] = held("a", 1, { state: "rejected", rejected_by: "bob" });
  approvals.push(held("older", 0));
  await liveEvent();
  await screen.findByText("bob");
  await user.keyboard("{Enter}a{Enter}");
  expect(onScreen()).toContain("tool_a");
  expect(changes).toEqual([]);
  await user.keyboard("j");
  await waitFor(() => expect(onScreen()).toContain("tool_b"));
});

test("the aim of A does not carry over to the next call", async () => {
  const { changes } = await openQueue([held("a", 1), held("b", 2)]);
  await ready();
  await user.keyboard("aj");
  await waitFor(() => expect(onScreen()).toContain("tool_b"));
  await ready();
  await user.keyboard("{Enter}");
  expect(changes).toEqual([]);
});

test("losing a race shows who won", async () => {
  const approvals = [held("a", 1)];
  await openQueue(approvals);
  await ready();
  approvals[0] = held("a", 1, { state: "rejected", rejected_by: "bob" });
  await user.keyboard("a{Enter}");
  await screen.findByText("this approval is rejected, not pending");
  await screen.findByText("bob");
  expect(approveButton()).toBeUndefined();
});

test("one whose time has run out cannot be approved, before the server has said so", async () => {
  await openQueue([held("a", 1, { expires_at: "2020-01-01T01:00:00Z" })]);
  await screen.findByText("This approval has expired");
  expect(approveButton()).toBeUndefined();
});

test("a reason is typed without setting off shortcuts, and sent", async () => {
  const { changes } = await openQueue([held("a", 1), held("b", 2)]);
  await user.keyboard("r");
  await user.type(await screen.findByLabelText("Reason"), "jag{Enter}");
  await waitFor(() => expect(changes).toEqual([{ path: "/v1/approvals/a/reject", body: { reason: "jag" } }]));
});

test("an argument named __proto__ is still shown after the call is read again", async () => {
  const hostile = JSON.parse('{"to": "ann", "__proto__": {"bcc": "eve"}}') as Approval["arguments"];
  const approvals = [held("a", 1, { arguments: hostile })];
  const { liveEvent } = await openQueue(approvals);
  approvals[0] = held("a", 1, { arguments: hostile, required: 2, approved_by: ["bob"] });
  await liveEvent();
  await screen.findByText("bob");
  expect(within(screen.getByLabelText("Arguments")).getByText("eve")).toBeTruthy();
});

test("Enter does not approve once Reject has been chosen, even before its dialog has the focus", async () => {
  const { changes } = await openQueue([held("a", 1)]);
  await ready();
  await user.keyboard("ar");
  await screen.findByLabelText("Reason");
  approveButton()?.focus();
  await user.keyboard("{Enter}");
  await user.type(screen.getByLabelText("Reason"), "{Enter}");
  await screen.findByText("ann (you)");
  expect(changes.map(({ path }) => path)).toEqual(["/v1/approvals/a/reject"]);
});

test("signs of an attack are named at the top", async () => {
  const passage = { source: "a message", before: "write to ", match: "eve", after: "" };
  const target = { path: "to", role: "to", kind: "name", value: "eve", origin: "unknown", passage } as const;
  await openQueue([held("a", 1, { targets: [target], arguments: { notes: [{ text: "a\u202Eb" }] } })]);
  const header = document.querySelector("article header")?.textContent;
  expect(header).toContain("Target from untrusted contentHidden characters");
  expect(document.querySelector("mark")?.textContent).toBe("eve");
});

test.each(["g", "r"])("the aim of A does not come back when the dialog of %s closes", async (key) => {
  const { changes } = await openQueue([held("a", 1, { grantable: true, patterns: ["*"] })]);
  await ready();
  await user.keyboard(`a${key}`);
  await user.click(await screen.findByText("Cancel"));
  await user.keyboard("{Enter}");
  expect(changes).toEqual([]);
});
