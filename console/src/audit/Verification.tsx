import { Button, Progress } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { useAction } from "@/api/action";
import { api, reply, type Schema } from "@/api/client";
import { useMayForAll } from "@/session/session";
import { Untrusted } from "@/text/Untrusted";
import { count, plural } from "@/ui/format";
import { Link } from "@/ui/Link";
import { Failure, Notice } from "@/ui/Notice";
import { Ago } from "@/ui/Time";

/** What the latest full check of the chain found. One that did not run never looks like a pass. */
export function VerificationNotice({
  verification,
  action,
}: {
  verification: Schema["Verification"] | null;
  action?: ReactNode;
}) {
  const auditor = useMayForAll("auditor");
  if (!verification) {
    return (
      <Notice tone="neutral" title="Not verified yet" action={action}>
        Nobody has checked the whole chain from the console.
      </Notice>
    );
  }
  const { state, checked, total, cause, first_bad_record: bad } = verification;
  const when = <Ago at={verification.finished_at ?? verification.started_at} />;
  switch (state) {
    case "running":
      return (
        <Notice tone="info" title="Verifying the chain">
          {count(checked)} of {plural(total, "record")}
          <Progress
            mt={6}
            size="sm"
            aria-label="Records verified"
            value={total ? Math.min(100, (100 * checked) / total) : 0}
          />
        </Notice>
      );
    case "intact":
      return (
        <Notice tone="good" title="The chain is intact" action={action}>
          {plural(checked, "record")} verified {when} by <Untrusted>{verification.started_by}</Untrusted>.
        </Notice>
      );
    case "broken":
      return (
        <Notice tone="bad" title={`The chain is broken${bad === null ? "" : ` at record ${bad}`}`} action={action}>
          <Untrusted>{cause ?? ""}</Untrusted> (found {when}){" "}
          {bad !== null && auditor && (
            <Link to="/audit/" params={{ seq: String(bad) }} className="underlined">
              Open record {bad}
            </Link>
          )}
        </Notice>
      );
    case "failed":
      return (
        <Notice tone="warn" title="The check could not run, so it shows nothing" action={action}>
          <Untrusted>{cause ?? ""}</Untrusted> ({when})
        </Notice>
      );
  }
}

export function Verify() {
  const latest = useQuery({
    queryKey: ["verification"],
    queryFn: () => reply(api.GET("/v1/audit/verification")),
    refetchInterval: (query) => (query.state.data?.verification?.state === "running" ? 700 : 30_000),
  });
  const start = useAction(() => reply(api.POST("/v1/audit/verification")), { changes: ["verification"] });
  const button = (
    <Button size="xs" variant="default" loading={start.isPending} onClick={() => start.mutate()}>
      Verify now
    </Button>
  );
  return (
    <>
      <div role="status">
        {latest.data ? (
          <VerificationNotice verification={latest.data.verification} action={button} />
        ) : (
          <Notice tone="neutral" title="The chain's state is not known">
            {latest.error ? <Untrusted>{latest.error.message}</Untrusted> : "Asking the server…"}
          </Notice>
        )}
      </div>
      <Failure error={start.error} title="The check did not start" />
    </>
  );
}
