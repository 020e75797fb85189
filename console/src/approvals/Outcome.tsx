import { useSession } from "@/session/session";
import { Untrusted } from "@/text/Untrusted";
import { plural } from "@/ui/format";
import { Notice } from "@/ui/Notice";
import { Ago } from "@/ui/Time";
import type { Approval } from "./approval";

/** How an approval stands, whoever decided it and wherever. Nothing, while it simply waits for this person. */
export function Outcome({ approval, state }: { approval: Approval; state: Approval["state"] }) {
  const me = useSession().name;
  const who = (names: string[]) => (
    <Untrusted>{names.map((name) => (name === me ? `${name} (you)` : name)).join(" and ")}</Untrusted>
  );
  const approved = <>Approved by {who(approval.approved_by)}</>;
  switch (state) {
    case "approved":
      return (
        <Notice tone="good" title={approved}>
          It runs once, when the agent sends it again. Until then you can take it back by rejecting it.
        </Notice>
      );
    case "used":
      return (
        <Notice tone="good" title={approved}>
          The agent has used the approval. The conversation shows how the call ended.
        </Notice>
      );
    case "rejected":
      return (
        <Notice tone="bad" title={<>Rejected by {who([approval.rejected_by ?? "an approver"])}</>}>
          {approval.rejection ? <Untrusted>{approval.rejection}</Untrusted> : "The call will not run."}
        </Notice>
      );
    case "expired":
      return (
        <Notice tone="neutral" title="This approval has expired">
          Its time ran out <Ago at={approval.expires_at} />, and the call did not run. The agent must ask again.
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
