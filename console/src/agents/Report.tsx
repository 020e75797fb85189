import { Button } from "@mantine/core";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { api, byId, reply, type Schema } from "@/api/client";
import { Untrusted } from "@/text/Untrusted";
import { Notice } from "@/ui/Notice";
import { Panel } from "@/ui/Panel";
import { Loaded } from "@/ui/states";
import { Capabilities } from "./Capabilities";
import { Changes } from "./Changes";
import { Dependencies } from "./Dependencies";
import { Findings } from "./Findings";
import { Stages } from "./stages";

function Save({ run, what, children }: { run: string; what: "report" | "signed-report"; children: string }) {
  return (
    <Button
      component="a"
      href={`/v1/runs/${encodeURIComponent(run)}/${what}`}
      download={`${what}.json`}
      size="compact-xs"
      variant="subtle"
      leftSection={<Download size={13} />}
    >
      {children}
    </Button>
  );
}

interface Props {
  agent: string;
  run: string;
  mayDispute: boolean;
  /** For the current report. An advisory of malware withdraws the badge before any run has said so. */
  standing?: Pick<Schema["Agent"], "badge" | "badge_reason">;
  /** An advisory has come since, and the run that takes it in has not ended. */
  outdated: boolean;
}

function BadgeReason({ badge, badge_reason: reason }: NonNullable<Props["standing"]>) {
  return (
    reason && (
      <Notice
        tone={badge === "none" ? "bad" : "info"}
        title={badge === "none" ? "Why it has no badge" : "Why its badge is no higher"}
      >
        <div className="sentence">
          <Untrusted>{reason}</Untrusted>
        </div>
      </Notice>
    )
  );
}

export function Report({ agent, run, mayDispute, standing, outdated }: Props) {
  const found = useQuery({
    queryKey: ["report", run],
    queryFn: () => reply(api.GET("/v1/runs/{id}/report", byId(run))),
    staleTime: Infinity,
    // A run that ends must not close a dispute that is being written.
    placeholderData: keepPreviousData,
  });
  return (
    <Loaded query={found} framed>
      {(report) => (
        <>
          <BadgeReason {...(standing ?? report)} />
          <Changes key={run} run={run} />
          {report.capabilities && <Capabilities found={report.capabilities} />}
          <Panel
            flush
            title="The four stages"
            about={
              <Untrusted>{`Version ${report.version ?? "unknown"} scored ${report.score}. A check that did not run costs what failing it would.`}</Untrusted>
            }
            actions={
              <>
                <Save run={run} what="report">
                  Report
                </Save>
                <Save run={run} what="signed-report">
                  Signed report
                </Save>
              </>
            }
          >
            <Stages report={report} outdated={outdated} />
          </Panel>
          <Findings agent={agent} report={report} mayDispute={mayDispute} />
          <Dependencies run={run} findings={report.findings} />
        </>
      )}
    </Loaded>
  );
}
