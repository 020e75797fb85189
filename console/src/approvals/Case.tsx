import { Button, Text } from "@mantine/core";
import { useIntersection } from "@mantine/hooks";
import { useMutation } from "@tanstack/react-query";
import { TriangleAlert } from "lucide-react";
import { useEffect, useMemo, useRef } from "react";
import { api, byId, reply, type Schema } from "@/api/client";
import { Quote } from "@/text/Quote";
import { Arguments } from "@/text/Arguments";
import { Name, Untrusted } from "@/text/Untrusted";
import { Link } from "@/ui/Link";
import { Failure, Notice } from "@/ui/Notice";
import { Part } from "@/ui/Panel";
import { Reasons } from "@/ui/Reasons";
import { Status } from "@/ui/Status";
import { Tag } from "@/ui/Tag";
import { Ago } from "@/ui/Time";
import { concernsOf, useStanding, type Approval } from "./approval";
import styles from "./case.module.css";
import { Decision } from "./Decision";
import { Evidence } from "./Evidence";
import { TimeLeft } from "./TimeLeft";

// Under a call of more characters than this, the rules would be out of view, so they go beside it.
const LONG_CALL = 500;

const EFFECTS = {
  read: "Reads",
  fetch: "Sends its arguments out",
  write: "Makes a change",
  critical: "Critical action",
};

export function Asked({ messages }: { messages: string[] }) {
  if (messages.length === 0) return <Text c="dimmed">The gate saw no message from the user in this conversation.</Text>;
  return messages.map((message, index) => (
    <Quote key={index} tone="info" caption={messages.length > 1 && index === messages.length - 1 && "Latest"}>
      <Untrusted lines>{message}</Untrusted>
    </Quote>
  ));
}

export function Concerns({ effect, concerns }: { effect: Approval["effect"]; concerns: string[] }) {
  return (
    <div className={styles.concerns}>
      {effect && <Tag tone={effect === "critical" ? "bad" : "neutral"}>{EFFECTS[effect]}</Tag>}
      {concerns.map((concern) => (
        <Tag key={concern} tone="bad">
          <TriangleAlert size={12} />
          {concern}
        </Tag>
      ))}
    </div>
  );
}

function RejectedBefore({ earlier }: { earlier: Schema["EarlierRejection"] }) {
  return (
    <Notice
      tone="warn"
      title={
        <>
          This same call was rejected by <Untrusted>{earlier.rejected_by}</Untrusted>
        </>
      }
    >
      {earlier.rejection && <Untrusted>{`${earlier.rejection} `}</Untrusted>}
      <Link to="/approvals/" params={{ id: earlier.id }}>
        Open that hold
      </Link>
    </Notice>
  );
}

/** One approval, whole. Give it the approval's id as its key, so that nothing carries over to another. */
export function Case({ approval: live, onNext }: { approval: Approval; onNext?: () => void }) {
  const state = useStanding(live);
  const reveal = useMutation({
    mutationFn: () => reply(api.POST("/v1/approvals/{id}/reveal", byId(live.id))),
    gcTime: 0,
  });
  // The call and its digest come from one reply; how it and its flags stand comes from the latest.
  const call = useMemo(() => (reveal.data ? { ...reveal.data, flags: live.flags } : live), [reveal.data, live]);
  const long = useMemo(() => JSON.stringify([call.asked, call.arguments]).length > LONG_CALL, [call]);
  const concerns = useMemo(() => concernsOf(call), [call]);
  // The buttons stay in view while long arguments do not, and the bar that holds them covers this much.
  const end = useIntersection({ rootMargin: "0px 0px -40px 0px" });
  const cutOff = !!end.entry && !end.entry.isIntersecting && end.entry.boundingClientRect.top > 0;
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    // The control that had the focus went with the last approval.
    if (document.activeElement === document.body) heading.current?.focus({ preventScroll: true });
  }, []);

  return (
    <article aria-labelledby="call">
      <header className={styles.head}>
        <div>
          <h2 id="call" ref={heading} tabIndex={-1}>
            <Untrusted>{call.agent}</Untrusted> <span>{state === "pending" ? "wants" : "asked"} to run</span>{" "}
            <Name>{call.tool}</Name>
          </h2>
          <div className={styles.meta}>
            {call.user && (
              <span>
                For <Untrusted>{call.user.id}</Untrusted>
                {call.user.roles.length > 0 && <Untrusted>{` (${call.user.roles.join(", ")})`}</Untrusted>}
              </span>
            )}
            <span>
              Held <Ago at={call.created_at} />
            </span>
            {state === "pending" && live.confirmable && <span>The end user can decide it too</span>}
            <Link to="/conversations/" params={{ id: call.conversation }}>
              Open the conversation
            </Link>
          </div>
        </div>
        {state === "pending" ? <TimeLeft until={live.expires_at} /> : <Status>{state}</Status>}
        <Concerns effect={call.effect} concerns={concerns} />
      </header>

      {call.digest === null ? (
        <div className={styles.section}>
          <Notice tone="neutral" title="Its content has expired">
            The conversation is past its retention time, so the call can no longer be shown. The audit trail keeps its
            record.
          </Notice>
        </div>
      ) : (
        <div className={styles.columns} data-long={long}>
          <div className={styles.call}>
            {live.earlier_rejection && <RejectedBefore earlier={live.earlier_rejection} />}
            <Part title="What the user asked">
              <Asked messages={call.asked} />
            </Part>
            <Part title="What the agent wants to do">
              {call.masked && (
                <Notice
                  tone="warn"
                  title="Some values are masked"
                  action={
                    <Button size="xs" variant="default" loading={reveal.isPending} onClick={() => reveal.mutate()}>
                      Reveal
                    </Button>
                  }
                >
                  They look like credentials, but a payload can be made to. Revealing is audited.
                </Notice>
              )}
              <Failure error={reveal.error} />
              <div className={styles.arguments} role="group" aria-label="Arguments">
                <Arguments value={call.arguments} />
              </div>
              <div ref={end.ref} className={styles.digest}>
                Digest <Name>{call.digest}</Name>
              </div>
            </Part>
          </div>
          <div className={styles.evidence}>
            <Evidence approval={call} />
          </div>
          <div className={styles.why}>
            <Part title={state === "pending" ? "Why it is held" : "Why it was held"}>
              <Reasons reasons={call.reasons} />
            </Part>
          </div>
        </div>
      )}
      <Decision
        approval={live}
        digest={call.digest}
        state={state}
        suspect={concerns.length > 0}
        cutOff={cutOff}
        onNext={onNext}
      />
    </article>
  );
}
