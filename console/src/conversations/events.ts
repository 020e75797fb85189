import type { Schema } from "@/api/client";
import type { Tone } from "@/ui/Tag";

export type TimelineEvent = Schema["Timeline"]["items"][number];
export type CallEvent = Extract<TimelineEvent, { type: "call" }>;
export type ContentEvent = Exclude<TimelineEvent, CallEvent>;

export interface Step {
  stage: string;
  tone: Tone;
  word: string;
}

const DETECTION: Record<CallEvent["detection"], [Tone, string]> = {
  off: ["neutral", "Off"],
  clean: ["good", "Nothing flagged"],
  flagged: ["bad", "Flagged content"],
  unscanned: ["warn", "Not fully scanned"],
  cleared: ["info", "Flag cleared"],
};

const DECISION: Record<CallEvent["verdict"], [Tone, string]> = {
  allow: ["good", "Allowed"],
  hold: ["warn", "Held"],
  deny: ["bad", "Denied"],
};

const APPROVAL: Record<NonNullable<CallEvent["approval"]>["state"], [Tone, string]> = {
  pending: ["warn", "Waiting"],
  approved: ["good", "Approved"],
  used: ["good", "Approved"],
  rejected: ["bad", "Rejected"],
  expired: ["neutral", "Expired"],
};

const EXECUTION: Record<CallEvent["status"], [Tone, string]> = {
  running: ["info", "Running"],
  executed: ["good", "Executed"],
  failed: ["bad", "Failed"],
  unknown: ["warn", "Outcome unknown"],
  released: ["info", "Released to the app"],
  held: ["neutral", "Did not run"],
  denied: ["neutral", "Did not run"],
};

/** A call's way through the gate. */
export function stepsOf(call: CallEvent): Step[] {
  const unasked: [Tone, string] = ["neutral", call.verdict === "allow" ? "Not needed" : "Not asked"];
  const stages = {
    Detection: DETECTION[call.detection],
    Decision: DECISION[call.verdict],
    Approval: call.approval ? APPROVAL[call.approval.state] : unasked,
    Execution: EXECUTION[call.status],
  };
  return Object.entries(stages).map(([stage, [tone, word]]) => ({ stage, tone, word }));
}

/** Its colour and its label. What the gate treats as untrusted is shown so, whoever wrote it. */
export function provenanceOf(event: ContentEvent): [Tone, string] {
  if (event.type === "result") return event.untrusted ? ["warn", "Untrusted result"] : ["good", "Trusted result"];
  if (event.provenance === "USER_INPUT") return event.untrusted ? ["warn", "User, not trusted"] : ["info", "User"];
  return event.provenance === "SYSTEM" && !event.untrusted ? ["neutral", "System"] : ["warn", "Untrusted content"];
}
