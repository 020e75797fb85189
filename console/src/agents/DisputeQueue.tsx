import { Button, SimpleGrid, Stack, Text, Textarea } from "@mantine/core";
import { Gavel } from "lucide-react";
import { useState } from "react";
import { useAction } from "@/api/action";
import { api, byId, reply, type Schema } from "@/api/client";
import { useClock } from "@/api/clock";
import { numeric, usePages } from "@/api/pages";
import { useMay, useSession } from "@/session/session";
import { Quote } from "@/text/Quote";
import { Name, Untrusted } from "@/text/Untrusted";
import { Code } from "@/text/Value";
import { oneOf, useParams } from "@/ui/address";
import { More } from "@/ui/DataTable";
import { useDraft } from "@/ui/draft";
import { Segments } from "@/ui/filters";
import { dateTime, sentence } from "@/ui/format";
import { FormDialog } from "@/ui/FormDialog";
import { Item, Items } from "@/ui/Items";
import { Link } from "@/ui/Link";
import { Notice } from "@/ui/Notice";
import { Panel, Part } from "@/ui/Panel";
import { Empty, Loaded } from "@/ui/states";
import { Status, toneOf } from "@/ui/Status";
import { Tag } from "@/ui/Tag";
import { Ago } from "@/ui/Time";
import { FindingBody } from "./FindingBody";

type Dispute = Schema["Dispute"];
type Verdict = "uphold" | "reject";

const STATES = ["open", "upheld", "rejected"] as const;

export function DisputeState({ dispute, named }: { dispute: Dispute; named?: boolean }) {
  const overdue = useClock((now) => now > Date.parse(dispute.due_at));
  if (dispute.state !== "open")
    return <Tag tone={toneOf(dispute.state)}>{named ? `Dispute ${dispute.state}` : sentence(dispute.state)}</Tag>;
  return (
    <Tag tone={overdue ? "bad" : "warn"}>
      <span>
        {named && "Disputed · "}
        {overdue ? "Overdue since" : "Due"} {dateTime(new Date(dispute.due_at)).slice(0, -3)}
      </span>
    </Tag>
  );
}

export function Ruling({ dispute }: { dispute: Dispute }) {
  if (dispute.reason === null) return null;
  const caption = (
    <>
      {sentence(dispute.state)} by <Untrusted>{dispute.resolved_by ?? ""}</Untrusted>{" "}
      {dispute.resolved_at && <Ago at={dispute.resolved_at} />}
    </>
  );
  return (
    <Quote tone={toneOf(dispute.state)} caption={caption}>
      <Untrusted lines>{dispute.reason}</Untrusted>
    </Quote>
  );
}

function RulingDialog({ dispute, verdict, onClose }: { dispute: Dispute; verdict: Verdict; onClose: () => void }) {
  const [reason, setReason, forget] = useDraft(`ruling/${dispute.id}`);
  const upholding = verdict === "uphold";
  const rule = useAction(
    () => reply(api.POST(`/v1/disputes/{id}/${verdict}`, { ...byId(dispute.id), body: { reason } })),
    {
      changes: ["disputes", "agents"],
      done: upholding
        ? `Dispute upheld.${dispute.current ? " The agent is being scored again." : ""}`
        : "Dispute rejected.",
      then: () => {
        forget();
        onClose();
      },
    },
  );
  return (
    <FormDialog
      title={`${sentence(verdict)} this dispute`}
      verb={`${sentence(verdict)} dispute`}
      danger={!upholding}
      disabled={!reason.trim()}
      action={rule}
      onClose={onClose}
    >
      <Text>
        The {dispute.finding.severity} finding <Name>{dispute.finding.id}</Name> of <Name>{dispute.agent_id}</Name>{" "}
        {!upholding
          ? "is not excused by this dispute."
          : dispute.carries_over
            ? "will stop counting, in later versions too while the flagged code stays the same."
            : "will stop counting in this version only, since it points at no code."}
      </Text>
      {!dispute.current && (
        <Notice tone="info" title="The agent's score will not change">
          This finding no longer counts against its current version, or counts there apart from this dispute.
        </Notice>
      )}
      <Textarea
        label="Reason"
        description="The publisher will read it."
        data-autofocus
        rows={3}
        value={reason}
        onChange={(event) => setReason(event.currentTarget.value)}
      />
    </FormDialog>
  );
}

function Appeal({ dispute, onRule }: { dispute: Dispute; onRule: (verdict: Verdict) => void }) {
  const own = useSession().name === dispute.opened_by;
  const reviewer = useMay("admin") && dispute.state === "open";
  const head = (
    <>
      <strong>
        <Link to="/agents/" params={{ name: dispute.agent_id }}>
          <Name>{dispute.agent_id}</Name>
        </Link>
      </strong>
      <Name>{dispute.version}</Name>
      <DisputeState dispute={dispute} />
    </>
  );
  const actions = own ? (
    <span className="muted">Another admin must decide yours.</span>
  ) : (
    (["reject", "uphold"] as const).map((verdict) => (
      <Button key={verdict} size="xs" variant="default" onClick={() => onRule(verdict)}>
        {sentence(verdict)}
      </Button>
    ))
  );
  const caption = (
    <>
      <Untrusted>{dispute.opened_by}</Untrusted>, <Ago at={dispute.opened_at} />
    </>
  );
  return (
    <Item head={head} actions={reviewer && actions}>
      <SimpleGrid cols={{ base: 1, md: 2 }} spacing="xl" verticalSpacing="md" mt={4}>
        <Part title="The finding">
          <div>
            <Status>{dispute.finding.severity}</Status> <Name>{dispute.finding.check}</Name>
          </div>
          <FindingBody finding={dispute.finding} />
        </Part>
        <Part title="The publisher's case">
          <Stack gap={8}>
            <Quote tone="info" caption={caption}>
              <Untrusted lines>{dispute.explanation}</Untrusted>
            </Quote>
            {dispute.evidence.map((piece, index) => (
              <Code key={index}>{piece}</Code>
            ))}
            <Ruling dispute={dispute} />
          </Stack>
        </Part>
      </SimpleGrid>
    </Item>
  );
}

export function DisputeQueue() {
  const state = oneOf(STATES, useParams().state) ?? "open";
  // Held here, not in a row, which goes if another reviewer decides first.
  const [ruling, setRuling] = useState<{ dispute: Dispute; verdict: Verdict }>();
  const disputes = usePages(["disputes", "queue", state], (cursor) =>
    reply(api.GET("/v1/disputes", { params: { query: { state, cursor: numeric(cursor), limit: 25 } } })),
  );
  const states = STATES.map((value) => ({ value, label: sentence(value) }));
  return (
    <Panel
      flush
      title="Disputes"
      about="Oldest first. A decision is due on the third weekday."
      actions={<Segments name="state" label="State" data={states} value={state} />}
    >
      <Loaded query={disputes}>
        {(rows) =>
          rows.length === 0 ? (
            <Empty icon={Gavel} title={`No ${state} disputes`}>
              A publisher opens one from a finding in their agent&rsquo;s report.
            </Empty>
          ) : (
            <Items label="Disputes">
              {rows.map((dispute) => (
                <Appeal key={dispute.id} dispute={dispute} onRule={(verdict) => setRuling({ dispute, verdict })} />
              ))}
            </Items>
          )
        }
      </Loaded>
      <More pages={disputes} />
      {ruling && <RulingDialog {...ruling} onClose={() => setRuling(undefined)} />}
    </Panel>
  );
}
