import { useMediaQuery } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { CheckCheck, MousePointerClick } from "lucide-react";
import { useEffect, useMemo } from "react";
import { api, byId, reply } from "@/api/client";
import { usePages } from "@/api/pages";
import { setParams, useParams } from "@/ui/address";
import { More } from "@/ui/DataTable";
import { Back } from "@/ui/Page";
import { Panel } from "@/ui/Panel";
import { useShortcuts } from "@/ui/shortcuts";
import { Empty, Loaded } from "@/ui/states";
import { arrange, neighbour, type Approval } from "./approval";
import styles from "./approvals.module.css";
import { Case } from "./Case";
import { Group } from "./Group";
import { groupsOf } from "./groups";
import { GroupRow, QueueRow } from "./QueueRow";

// For when something in between holds the live events back.
const POLL = 15_000;
const PAGE = 200;

function open(approval: Approval | undefined) {
  if (!approval) return;
  setParams({ id: approval.id, alike: null });
  scrollTo(0, 0);
}

/** The address names the call on screen, and only the person changes it: the live queue never does. */
export function Queue() {
  const { id, alike } = useParams();
  const sideBySide = useMediaQuery("(min-width: 75em)");
  const pending = usePages(
    ["approvals", "pending"],
    (cursor) =>
      reply(
        api.GET("/v1/approvals", { params: { query: { state: "pending", order: "oldest", limit: PAGE, cursor } } }),
      ),
    { refetchInterval: POLL },
  );
  const shown = useQuery({
    queryKey: ["approvals", "one", id],
    queryFn: () => reply(api.GET("/v1/approvals/{id}", byId(id ?? ""))),
    initialData: () => pending.data?.find((approval) => approval.id === id),
    enabled: !!id,
    refetchInterval: POLL,
    gcTime: 0,
  });
  const rows = arrange(pending.data ?? [], shown.data);
  const groups = useMemo(() => groupsOf(pending.data ?? []), [pending.data]);
  const group = groups.find((members) => members.some((member) => member.id === alike));
  const next = neighbour(rows, id, 1);
  useShortcuts({ j: () => open(next), k: () => open(neighbour(rows, id, -1)) });

  // With nothing on screen, there is nothing that this could take the place of.
  const first = sideBySide && !id && !alike ? rows[0]?.id : undefined;
  useEffect(() => {
    if (first) setParams({ id: first }, "replaceState");
  }, [first]);

  if (!id && !alike && rows.length === 0) {
    return (
      <Panel>
        <Loaded query={pending}>
          {() => (
            <Empty icon={CheckCheck} title="Nothing is waiting for you">
              A call that the rules hold appears here at once. The tab&rsquo;s title shows how many are waiting.
            </Empty>
          )}
        </Loaded>
      </Panel>
    );
  }
  return (
    <div className={styles.split} data-open={!!(id ?? alike)}>
      <div className={styles.queue}>
        <Panel flush>
          <Loaded query={pending}>
            {() => (
              <>
                {groups.length > 0 && (
                  <ul className={`plain ${styles.groups}`} aria-label="Groups of alike calls">
                    {groups.map((members) => (
                      <GroupRow key={members[0]?.id} group={members} current={members === group} />
                    ))}
                  </ul>
                )}
                <ul className="plain" aria-label="Held calls, oldest first">
                  {rows.map((row) => (
                    <QueueRow key={row.id} approval={row} current={row.id === id} />
                  ))}
                </ul>
                <More pages={pending}>Show newer holds</More>
                {rows.length === 0 && <Empty icon={CheckCheck} title="Nothing is waiting" />}
              </>
            )}
          </Loaded>
        </Panel>
      </div>
      <div className={styles.detail}>
        <div className={styles.back}>
          <Back to="/approvals/">All held calls</Back>
          {id && shown.data && (
            <span className="muted">
              {rows.findIndex((row) => row.id === id) + 1} of {rows.length}
              {pending.hasNextPage && "+"}
            </span>
          )}
        </div>
        <Panel flush>
          {id ? (
            <Loaded query={shown}>
              {(approval) => <Case key={approval.id} approval={approval} onNext={next && (() => open(next))} />}
            </Loaded>
          ) : alike ? (
            <Loaded query={pending}>{(all) => <Group key={alike} alike={group} pending={all} />}</Loaded>
          ) : (
            <Empty icon={MousePointerClick} title="Choose a held call" />
          )}
        </Panel>
      </div>
    </div>
  );
}
