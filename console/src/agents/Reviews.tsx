import { Button, Text, Textarea } from "@mantine/core";
import { useState } from "react";
import { useAction } from "@/api/action";
import { api, reply, type Schema } from "@/api/client";
import { numeric, usePages } from "@/api/pages";
import { useMay } from "@/session/session";
import { Name } from "@/text/Untrusted";
import { sentence } from "@/ui/format";
import { FormDialog } from "@/ui/FormDialog";
import { Link } from "@/ui/Link";
import { Notice } from "@/ui/Notice";
import { Ago } from "@/ui/Time";

type Review = Schema["VersionReview"];
type Verdict = "approve" | "reject";

function DecisionDialog({ review, verdict, onClose }: { review: Review; verdict: Verdict; onClose: () => void }) {
  const [reason, setReason] = useState("");
  const approving = verdict === "approve";
  const params = { path: { agent_id: review.agent_id, version: review.version } };
  const decide = useAction(
    () => reply(api.POST(`/v1/agents/{agent_id}/versions/{version}/${verdict}`, { params, body: { reason } })),
    {
      changes: ["agents"],
      done: approving ? "Version approved. It is being scored again." : "Version rejected.",
      then: onClose,
    },
  );
  return (
    <FormDialog
      title={`${sentence(verdict)} this version`}
      verb={`${sentence(verdict)} version`}
      danger={!approving}
      action={decide}
      onClose={onClose}
    >
      <Text>
        <Name>{review.agent_id}</Name> <Name>{review.version}</Name>{" "}
        {approving ? "will become the current version, with all that it has gained." : "will never have a badge."}
      </Text>
      <Textarea
        label="Reason"
        description="Optional. The publisher can read it."
        data-autofocus
        rows={3}
        value={reason}
        onChange={(event) => setReason(event.currentTarget.value)}
      />
    </FormDialog>
  );
}

/** The versions that wait for an admin. One can be decided only while its report, the run `shown`, is on the page. */
export function Reviews({ agent, shown }: { agent?: string; shown?: string | null }) {
  const admin = useMay("admin");
  const [deciding, setDeciding] = useState<{ review: Review; verdict: Verdict }>();
  const waiting = usePages(["agents", "reviews", agent ?? ""], (cursor) =>
    reply(
      api.GET("/v1/reviews", {
        params: { query: { state: "waiting", agent_id: agent, cursor: numeric(cursor), limit: 25 } },
      }),
    ),
  );
  const actionsFor = (review: Review) =>
    review.run !== shown ? (
      <Link to="/agents/" params={{ name: review.agent_id, run: review.run ?? undefined }}>
        See what changed
      </Link>
    ) : (
      admin &&
      (["reject", "approve"] as const).map((verdict) => (
        <Button key={verdict} size="xs" variant="default" onClick={() => setDeciding({ review, verdict })}>
          {sentence(verdict)}
        </Button>
      ))
    );
  return (
    <>
      {waiting.data?.map((review) => (
        <Notice key={review.number} tone="warn" title="A version waits for an admin" action={actionsFor(review)}>
          <Name>{review.agent_id}</Name> <Name>{review.version}</Name> may do more than the last version that had a
          badge. It was held <Ago at={review.opened_at} />.
        </Notice>
      ))}
      {deciding && <DecisionDialog {...deciding} onClose={() => setDeciding(undefined)} />}
    </>
  );
}
