import { screen } from "@testing-library/react";
import user from "@testing-library/user-event";
import { expect, test } from "vitest";
import { Grants } from "@/approvals/Grants";
import { serve, show } from "@/testing/stage";

test("a grant is revoked only once that is confirmed, and then leaves its listing", async () => {
  const grant = {
    id: "g",
    tool: "send",
    agent: "a",
    end_user: null,
    granted_by: "ann",
    uses_left: 1,
    expires_at: "2999-01-01",
  };
  const changes = serve(() => ({ items: changes.length ? [] : [grant], next: null }));
  show(<Grants />);
  await user.click(await screen.findByText("Revoke"));
  const confirm = await screen.findByText("Revoke grant");
  expect(changes).toEqual([]);
  await user.click(confirm);
  await screen.findByText("No open grants");
  expect(changes.map(({ path }) => path)).toEqual(["/v1/grants/g/revoke"]);
  expect(screen.queryByText("Revoke this grant")).toBeNull();
});
