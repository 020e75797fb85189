import { screen, waitFor } from "@testing-library/react";
import user from "@testing-library/user-event";
import { expect, test, vi } from "vitest";
import { problem, serve, sessionOf, show } from "@/testing/stage";
import { DisputeDialog } from "./DisputeDialog";
import type { Finding } from "./FindingBody";

function openForm(person = "acme", id = "f1") {
  const finding = { id, check: "secrets", severity: "high", message: "A key is in the source." } as Finding;
  const onClose = vi.fn();
  const { unmount } = show(
    <DisputeDialog agent="bot" version="1.0" finding={finding} onClose={onClose} />,
    sessionOf(person, "publisher"),
  );
  return { unmount, onClose, explanation: screen.getByLabelText<HTMLTextAreaElement>("Explanation") };
}

function draftOf(person?: string, id?: string) {
  const { explanation, unmount } = openForm(person, id);
  unmount();
  return explanation.value;
}

test("a draft outlives a refused send and a reload, for its author and its finding only", async () => {
  serve(() => problem(401, "you are signed out"));
  const { explanation, unmount } = openForm();
  await user.type(explanation, "Revoked.");
  await user.click(screen.getByText("Send dispute"));
  await screen.findByText("you are signed out");
  unmount();
  expect([draftOf(), draftOf("other"), draftOf("acme", "f2")]).toEqual(["Revoked.", "", ""]);
});

test("once it is sent, nothing of it stays in the browser", async () => {
  const changes = serve(() => ({}));
  const { explanation, onClose } = openForm();
  await user.type(explanation, "Revoked.");
  await user.click(screen.getByText("Send dispute"));
  await waitFor(() => expect(onClose).toHaveBeenCalled());
  const body = { agent_id: "bot", version: "1.0", finding: "f1", explanation: "Revoked.", evidence: [] };
  expect(changes).toEqual([{ path: "/v1/disputes", body }]);
  expect(JSON.stringify({ ...localStorage })).not.toContain("Revoked");
});
