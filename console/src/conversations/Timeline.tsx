import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { Biohazard, History, MessagesSquare } from "lucide-react";
import { Fragment } from "react";
import { api, byId, Refusal, reply, type Schema } from "@/api/client";
import { itemsOf, numeric, PAGING } from "@/api/pages";
import { useMay } from "@/session/session";
import { Name, Untrusted } from "@/text/Untrusted";
import { useParams } from "@/ui/address";
import { More } from "@/ui/DataTable";
import { Legend } from "@/ui/Figures";
import { count, plural } from "@/ui/format";
import { Link } from "@/ui/Link";
import { Page } from "@/ui/Page";
import { Facts, Panel } from "@/ui/Panel";
import { Refresh } from "@/ui/Refresh";
import { Empty, Loaded } from "@/ui/states";
import { Ago, Timestamp } from "@/ui/Time";
import { Marks } from "./Marks";
import styles from "./timeline.module.css";
import { WholeEvent } from "./WholeEvent";

// A link to an event far into a long conversation starts this many before it.
const EVENTS_BEFORE = 20;

function Summary({ conversation }: { conversation: Schema["Conversation"] }) {
  const { id, user } = conversation;
  const auditor = useMay("auditor");
  return (
    <Panel
      title="Summary"
      actions={
        auditor && (
          <Link to="/audit/" params={{ conversation: id }}>
            Audit records
          </Link>
        )
      }
    >
      <Facts
        facts={{
          Agent: <Untrusted>{conversation.agent}</Untrusted>,
          "End user": user && <Untrusted>{user.id}</Untrusted>,
          Roles: user && user.roles.length > 0 && <Untrusted>{user.roles.join(", ")}</Untrusted>,
          Exposure: <Marks conversation={conversation} />,
          Calls: count(conversation.calls),
          Prompts: count(conversation.prompts),
          Denied: count(conversation.denied),
          Opened: <Timestamp at={conversation.created_at} />,
          "Last active": <Ago at={conversation.active_at} />,
        }}
      />
    </Panel>
  );
}

function Events({ id, known }: { id: string; known: number }) {
  const { event: chosen, from } = useParams();
  const after = from ? 0 : Math.max(0, (Number.parseInt(chosen ?? "") || 0) - 1 - EVENTS_BEFORE);
  // Reading a timeline is audited, so it is read again only when the person asks.
  const timeline = useInfiniteQuery({
    queryKey: ["timeline", id, after],
    queryFn: ({ pageParam }) =>
      reply(
        api.GET("/v1/conversations/{id}/timeline", {
          params: { path: { id }, query: { cursor: numeric(pageParam) ?? after } },
        }),
      ),
    ...PAGING,
    gcTime: 0,
  });
  const events = timeline.data ? itemsOf(timeline.data) : [];
  const taintedAt = timeline.data?.pages.find((page) => page.tainted_at !== null)?.tainted_at;
  const behind = timeline.data && !timeline.hasNextPage && known > (events.at(-1)?.seq ?? 0);
  const legend = (
    <Legend
      items={[
        ["neutral", "System"],
        ["info", "User"],
        ["good", "Trusted result"],
        ["warn", "Untrusted"],
        ["bad", "Detector span"],
      ]}
    />
  );
  const refresh = <Refresh query={timeline} news={behind && "Show new events"} />;
  if (timeline.error instanceof Refusal && timeline.error.status === 410) return <Expired />;
  return (
    <Panel flush title="Timeline" about={legend} actions={refresh}>
      <Loaded query={timeline}>
        {() =>
          events.length === 0 ? (
            <Empty icon={MessagesSquare} title="Nothing has happened in it yet" />
          ) : (
            <ol className={`plain ${styles.timeline}`} aria-label="Events">
              {after > 0 && (
                <li className={!!taintedAt && taintedAt <= after ? styles.taint : styles.earlier}>
                  <span>
                    {!!taintedAt && taintedAt <= after && <strong>Already tainted. </strong>}
                    <Link to="/conversations/" params={{ id, event: chosen, from: "start" }} className="underlined">
                      Show the {plural(after, "earlier event")}
                    </Link>
                  </span>
                </li>
              )}
              {events.map((event) => (
                <Fragment key={event.seq}>
                  {event.seq === taintedAt && (
                    <li className={styles.taint}>
                      <Biohazard size={15} />
                      <span>
                        <strong>Tainted from here.</strong> The model has read content that an attacker could have
                        written.
                      </span>
                    </li>
                  )}
                  <WholeEvent conversation={id} event={event} />
                </Fragment>
              ))}
            </ol>
          )
        }
      </Loaded>
      <More pages={timeline}>Show later events</More>
    </Panel>
  );
}

function Expired() {
  return (
    <Panel>
      <Empty icon={History} title="Its content has expired">
        Messages and results are deleted after the retention time. The audit trail keeps what was decided.
      </Empty>
    </Panel>
  );
}

export function Timeline({ id }: { id: string }) {
  const found = useQuery({
    queryKey: ["audit", "conversation", id],
    queryFn: () => reply(api.GET("/v1/conversations/{id}", byId(id))),
  });
  return (
    <Page
      title="Conversation"
      about={found.data && <Name>{found.data.id}</Name>}
      back={{ to: "/conversations/", children: "All conversations" }}
    >
      <Loaded query={found} framed>
        {(conversation) => (
          <div className={styles.layout}>
            <Summary conversation={conversation} />
            {conversation.expired ? <Expired /> : <Events id={id} known={conversation.events} />}
          </div>
        )}
      </Loaded>
    </Page>
  );
}
