import { Button, Checkbox, Text } from "@mantine/core";
import { useInputState, useSet } from "@mantine/hooks";
import { useMemo, useState } from "react";
import { useAction } from "@/api/action";
import { api, reply, type Schema } from "@/api/client";
import { Name, Untrusted } from "@/text/Untrusted";
import { Value } from "@/text/Value";
import { plural } from "@/ui/format";
import { FormDialog } from "@/ui/FormDialog";
import { Link } from "@/ui/Link";
import { Notice } from "@/ui/Notice";
import { Part } from "@/ui/Panel";
import { Status } from "@/ui/Status";
import { concernsOf, type Approval } from "./approval";
import { Asked, Concerns } from "./Case";
import styles from "./case.module.css";
import { differs, splitter } from "./groups";
import { ReasonField } from "./NoteField";

type Decision = Schema["Decisions"]["decision"];
type Decided = Schema["Decided"];

interface DialogProps {
  decision: Decision;
  chosen: Approval[];
  onDone: (results: Decided[]) => void;
  onClose: () => void;
}

function DecideDialog({ decision, chosen, onDone, onClose }: DialogProps) {
  const [reason, setReason] = useInputState("");
  const approvals = chosen.map(({ id, digest }) => ({ id, digest: digest ?? "" }));
  const decide = useAction(
    () => reply(api.POST("/v1/approvals/decide", { body: { decision, approvals, reason: reason.trim() || null } })),
    {
      changes: ["approvals"],
      then: ({ items }) => {
        onDone(items);
        onClose();
      },
    },
  );
  const rejecting = decision === "reject";
  const verb = `${rejecting ? "Reject" : "Approve"} ${plural(chosen.length, "call")}`;
  return (
    <FormDialog
      title={`${verb}?`}
      verb={verb}
      danger={rejecting}
      disabled={!chosen.length}
      action={decide}
      onClose={onClose}
    >
      <Text>{rejecting ? "None of them will run." : "Each runs once, exactly as it is shown."}</Text>
      {rejecting && <ReasonField value={reason} onChange={setReason} />}
    </FormDialog>
  );
}

/** Alike holds, decided together. It keeps to those that it opened with, so nothing unseen joins the decision. */
export function Group({ alike, pending }: { alike: Approval[] | undefined; pending: Approval[] }) {
  const [group] = useState(alike ?? []);
  const [decision, setDecision] = useState<Decision>();
  const [results, setResults] = useState<Decided[]>([]);
  const leftOut = useSet<string>();
  const { shared, own } = useMemo(() => splitter(group), [group]);
  const [first] = group;
  if (!first) return <Notice tone="neutral" title="These calls are no longer waiting" />;

  const waiting = new Set(pending.filter((each) => !each.cannot_approve).map(({ id }) => id));
  const resultOf = new Map(results.map((result) => [result.id, result]));
  const isOpen = ({ id }: Approval) => waiting.has(id) && !resultOf.get(id)?.state;
  const open = group.filter(isOpen);
  const chosen = open.filter(({ id }) => !leftOut.has(id));
  const decided = [...resultOf.values()].filter(({ state }) => state).length;
  const [usersDiffer, askedDiffers] = [differs(group, (each) => each.user), differs(group, (each) => each.asked)];
  const choose = (ids: Approval[], on: boolean) => ids.forEach(({ id }) => (on ? leftOut.delete(id) : leftOut.add(id)));

  return (
    <article aria-labelledby="calls">
      <header className={styles.head}>
        <div>
          <h2 id="calls">
            <Untrusted>{first.agent}</Untrusted> <span>wants to run</span> <Name>{first.tool}</Name>{" "}
            <span>{group.length} times</span>
          </h2>
          <div className={styles.meta}>
            {first.user && !usersDiffer && <Untrusted>{`For ${first.user.id}`}</Untrusted>}
            <span>
              Held by <Name>{first.reasons.map(({ rule }) => rule).join(", ")}</Name>
            </span>
          </div>
        </div>
        <Concerns effect={first.effect} concerns={concernsOf(first)} />
      </header>
      <div className={styles.section}>
        {!askedDiffers && (
          <Part title="What the user asked">
            <Asked messages={first.asked} />
          </Part>
        )}
        {Object.keys(shared(first)).length > 0 && (
          <Part title="The same in every call">
            <div className={styles.arguments} role="group" aria-label="Shared arguments">
              <Value value={shared(first)} />
            </div>
          </Part>
        )}
        <Part
          title="What differs"
          aside={
            <Checkbox
              label="All"
              disabled={open.length === 0}
              checked={chosen.length > 0}
              indeterminate={chosen.length > 0 && chosen.length < open.length}
              onChange={() => choose(open, chosen.length < open.length)}
            />
          }
        >
          <ul className={`plain ${styles.members}`} aria-label="Alike calls">
            {group.map((member, index) => {
              const result = resultOf.get(member.id);
              return (
                <li key={member.id}>
                  <Checkbox
                    aria-label={`Include call ${index + 1}`}
                    disabled={!isOpen(member)}
                    checked={isOpen(member) && !leftOut.has(member.id)}
                    onChange={(event) => choose([member], event.currentTarget.checked)}
                  />
                  <div>
                    {Object.keys(own(member)).length > 0 && <Value value={own(member)} />}
                    {usersDiffer && (
                      <Untrusted>{member.user ? `For ${member.user.id}` : "For no named user"}</Untrusted>
                    )}
                    {askedDiffers && <Asked messages={member.asked.slice(-1)} />}
                    {result?.refusal && <div className={`sentence ${styles.cutOff}`}>{result.refusal}</div>}
                  </div>
                  {result?.state ? (
                    <Status>{result.state}</Status>
                  ) : (
                    !isOpen(member) && <small className="muted">No longer waiting</small>
                  )}
                  <Link to="/approvals/" params={{ id: member.id }} aria-label={`Open call ${index + 1}`}>
                    Open
                  </Link>
                </li>
              );
            })}
          </ul>
        </Part>
      </div>
      <footer className={styles.decision}>
        <div role="status" className={styles.outcome}>
          {results.length > 0 && (
            <Notice
              tone={decided < resultOf.size ? "warn" : "good"}
              title={`You have decided ${plural(decided, "call")}`}
            >
              {decided < resultOf.size && `${resultOf.size - decided} could not be decided. Each says why.`}
            </Notice>
          )}
        </div>
        {open.length > 0 && (
          <div className={styles.together}>
            <Button variant="default" color="red" disabled={!chosen.length} onClick={() => setDecision("reject")}>
              Reject {chosen.length}
            </Button>
            <Button
              variant={concernsOf(first).length > 0 ? "default" : "filled"}
              disabled={!chosen.length}
              onClick={() => setDecision("approve")}
            >
              Approve {chosen.length}
            </Button>
          </div>
        )}
      </footer>
      {decision && (
        <DecideDialog
          decision={decision}
          chosen={chosen}
          onDone={(more) => setResults([...results, ...more])}
          onClose={() => setDecision(undefined)}
        />
      )}
    </article>
  );
}
