import { useSession } from "@/session/session";
import { Untrusted } from "@/text/Untrusted";
import { plural } from "@/ui/format";
import { Notice } from "@/ui/Notice";
import { Ago } from "@/ui/Time";
import type { Approval } from "./approval";

const CHANNELS = new Map<string | null, string>([
  ["grant", ", with a grant"],
  ["slack", " in Slack"],
  ["page", " on the confirmation page"],
  ["mcp-form", " in their MCP client"],
  ["application", " in the application"],
]);

/** How an approval stands, whoever decided it and wherever. Nothing, while it simply waits for this person. */
export function Outcome({ approval, state }: { approval: Approval; state: Approval["state"] }) {
  const me = useSession().name;
  const who = (names: string[]) => (
    <Untrusted>{names.map((name) => (name === me ? `${name} (you)` : name)).join(" and ")}</Untrusted>
  );
  const how = CHANNELS.get(approval.channel) ?? "";
  const approved = (
    <>
      {approval.by_end_user ? "Confirmed by the end user" : "Approved by"} {who(approval.approved_by)}
      {how}
    </>
  );
  const granted = approval.channel === "grant";
  switch (state) {
    case "approved":
      return (
        <Notice tone="good" title={approved}>
          It runs once, when the agent sends it again. Until then you can take it back by rejecting it.
        </Notice>
      );
    case "used":
      if (approval.superseded) {
        return (
          <Notice tone="neutral" title="It needed no approval in the end">
            The agent sent the call again, and a grant covered it or no rule held it any longer. It will not run twice.
          </Notice>
        );
      }
      return (
        <Notice tone="good" title={approved}>
          The agent has used the approval. The conversation shows how the call ended.
        </Notice>
      );
    case "rejected":
      return (
        <Notice
          tone="bad"
          title={
            <>
              {approval.by_end_user ? "Declined by the end user" : "Rejected by"}{" "}
              {who([approval.rejected_by ?? "an approver"])}
              {how}
            </>
          }
        >
          {approval.rejection ? <Untrusted>{approval.rejection}</Untrusted> : "The call will not run."}
        </Notice>
      );
    case "expired":
      return (
        <Notice tone="neutral" title="This approval has expired">
          Its time ran out <Ago at={approval.expires_at} />
          {approval.approved_by.length >= approval.required ? ", before the agent had used it." : "."}{" "}
          {granted
            ? "Nothing ran under it, but its grant covers later calls for as long as that is open."
            : "The call did not run, and the agent must ask again."}
        </Notice>
      );
    case "pending":
      if (approval.approved_by.length > 0) {
        return (
          <Notice tone="info" title={approved}>
            It needs {plural(approval.required - approval.approved_by.length, "more approver")}.
          </Notice>
        );
      }
      return (
        approval.cannot_approve && (
          <Notice tone="info" title="You cannot approve this call">
            <div className="sentence">
              <Untrusted>{approval.cannot_approve}</Untrusted>
            </div>
          </Notice>
        )
      );
  }
}
