import type { Approval } from "@/approvals/approval";

export function held(id: string, minute: number, changes: Partial<Approval> = {}): Approval {
  return {
    ...{ id, tool: `tool_${id}`, digest: `digest-${id}`, state: "pending", agent: "assistant", conversation: "c" },
    ...{ created_at: `2020-01-01T00:0${minute}:00Z`, expires_at: "2999-01-01T00:00:00Z", effect: "write", user: null },
    ...{ required: 1, approved_by: [], rejected_by: null, rejection: null, cannot_approve: null },
    ...{ confirmable: false, by_end_user: false, channel: null, superseded: false, earlier_rejection: null },
    ...{ patterns: [], masked: false, grantable: false, arguments: {}, reasons: [], asked: [] },
    ...{ targets: [], more_targets: 0, copied: [], flags: [] },
    ...changes,
  };
}
