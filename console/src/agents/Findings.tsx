import { Button, Group } from "@mantine/core";
import { ShieldCheck } from "lucide-react";
import { useState } from "react";
import { api, reply, type Schema } from "@/api/client";
import { numeric, usePages } from "@/api/pages";
import { Name } from "@/text/Untrusted";
import { setParams, useParams } from "@/ui/address";
import { plural } from "@/ui/format";
import { Item, Items } from "@/ui/Items";
import { Panel } from "@/ui/Panel";
import { Empty } from "@/ui/states";
import { Status } from "@/ui/Status";
import { Tag } from "@/ui/Tag";
import { DisputeDialog } from "./DisputeDialog";
import { DisputeState, Ruling } from "./DisputeQueue";
import { FindingBody, type Finding } from "./FindingBody";

const AT_A_TIME = 25;

interface Props {
  agent: string;
  report: Schema["VerificationReport"];
  mayDispute: boolean;
}

export function Findings({ agent, report, mayDispute }: Props) {
  const [most, setMost] = useState(AT_A_TIME);
  // In the address, so that a reload or a new sign-in comes back to the form.
  const { dispute: disputing } = useParams();
  const disputes = usePages(["disputes", "of", agent], (cursor) =>
    reply(api.GET("/v1/disputes", { params: { query: { agent_id: agent, cursor: numeric(cursor), limit: 1000 } } })),
  );
  const disputed = mayDispute && report.findings.find((finding) => finding.id === disputing);

  function row(finding: Finding, open: boolean) {
    const dispute = disputes.data?.findLast(
      (each) =>
        each.finding.id === finding.id &&
        // One from an earlier version is about this finding too, for as long as the flagged code stays the same.
        (each.version === report.version ||
          (each.carries_over &&
            each.finding.fingerprint === finding.fingerprint &&
            (each.state !== "upheld" || each.current))),
    );
    const head = (
      <>
        {open ? <Status>{finding.severity}</Status> : <Tag>Was {finding.severity}</Tag>}
        <strong>
          <Name>{finding.check}</Name>
        </strong>
        <span className="muted">
          <Name>{finding.id}</Name>
        </span>
      </>
    );
    const actions = open && (
      <>
        {dispute && <DisputeState dispute={dispute} named />}
        {dispute && dispute.version !== report.version && (
          <span className="muted">
            on <Name>{dispute.version}</Name>
          </span>
        )}
        {mayDispute && (!dispute || dispute.state === "rejected") && (
          <Button size="compact-sm" variant="default" onClick={() => setParams({ dispute: finding.id })}>
            Dispute finding
          </Button>
        )}
      </>
    );
    return (
      <Item key={finding.id} head={head} actions={actions}>
        <FindingBody finding={finding} />
        {open && dispute && <Ruling dispute={dispute} />}
      </Item>
    );
  }

  const complete = report.stages.every((stage) => stage.checks.every((check) => check.complete));
  return (
    <>
      <Panel
        flush
        title="Findings"
        about={report.findings.length > 1 && `${plural(report.findings.length, "open finding")}, the gravest first.`}
      >
        {report.findings.length === 0 ? (
          <Empty icon={ShieldCheck} title="No open findings">
            {!complete && "Some checks did not run in full, so there may be some that were not found."}
          </Empty>
        ) : (
          <Items label="Open findings">{report.findings.slice(0, most).map((finding) => row(finding, true))}</Items>
        )}
        {report.findings.length > most && (
          <Group justify="center" pb="sm">
            <Button variant="subtle" size="xs" onClick={() => setMost(most + AT_A_TIME * 4)}>
              Show more findings
            </Button>
          </Group>
        )}
      </Panel>
      {report.accepted.length > 0 && (
        <Panel flush title="Accepted findings" about="A reviewer ruled that these do not count. They cost nothing.">
          <Items label="Accepted findings">{report.accepted.map((finding) => row(finding, false))}</Items>
        </Panel>
      )}
      {disputed && (
        <DisputeDialog
          key={disputed.id}
          agent={agent}
          version={report.version}
          finding={disputed}
          onClose={() => setParams({ dispute: null }, "replaceState")}
        />
      )}
    </>
  );
}
