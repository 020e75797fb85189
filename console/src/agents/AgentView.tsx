import { Button } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Lock, RefreshCw } from "lucide-react";
import { useAction } from "@/api/action";
import { api, reply, type Schema } from "@/api/client";
import { usePages, numeric } from "@/api/pages";
import { useMay, useMayForAll, useSession } from "@/session/session";
import { Name, Untrusted } from "@/text/Untrusted";
import { useParams } from "@/ui/address";
import { Figure, Figures } from "@/ui/Figures";
import { sentence } from "@/ui/format";
import { Link } from "@/ui/Link";
import { Failure, Notice } from "@/ui/Notice";
import { Page } from "@/ui/Page";
import { Panel } from "@/ui/Panel";
import { Empty, Loaded } from "@/ui/states";
import { Ago } from "@/ui/Time";
import { badgeTone } from "./Badge";
import { Report } from "./Report";
import { Reviews } from "./Reviews";
import { RunHistory } from "./RunHistory";
import { RunProgress } from "./stages";

type Agent = Schema["AgentInFull"];

const awaitsAdvisory = (agent: Agent) => agent.under_way.some((run) => run.trigger === "advisory");

function Standing({ agent }: { agent: Agent }) {
  const { score, badge, verified_at: verified, failed_at: failed, reverify_at: again } = agent;
  return (
    <Figures>
      <Figure
        label="Trust score"
        value={score ?? "–"}
        note={awaitsAdvisory(agent) ? "Out of 100, before the new advisory" : "Out of 100"}
      />
      <Figure
        label="Badge"
        value={agent.listed ? sentence(badge) : "None"}
        tone={badgeTone(badge)}
        note={agent.listed ? "Listed in the registry" : "Not listed"}
      />
      <Figure
        label="Version"
        value={<Untrusted>{agent.version ?? "–"}</Untrusted>}
        note={
          <>
            By <Untrusted>{agent.publisher}</Untrusted>
          </>
        }
      />
      <Figure
        label={failed && verified ? "Last verified" : "Verified"}
        value={verified ? <Ago at={verified} /> : "Not yet"}
        note={
          again && (
            <>
              {failed ? "Next try" : "Due again"} <Ago at={again} />
            </>
          )
        }
      />
    </Figures>
  );
}

function Reports({ agent, mine }: { agent: Agent; mine: boolean }) {
  const { run: asked } = useParams();
  const name = agent.agent_id;
  const runs = usePages(["agents", "runs", name], (cursor) =>
    reply(
      api.GET("/v1/agents/{agent_id}/runs", {
        params: { path: { agent_id: name }, query: { cursor: numeric(cursor), limit: 25 } },
      }),
    ),
  );
  const id = asked ?? agent.run;
  const earlier = id !== agent.run;
  const held = runs.data?.some((run) => run.id === id && run.review);
  return (
    <>
      {agent.under_way.map((run) => (
        <RunProgress key={run.id} run={run} />
      ))}
      <Reviews agent={name} shown={id} />
      {earlier && (
        <Notice
          tone="info"
          title={held ? "This version is not the current one" : "This is the report of an earlier run"}
          action={
            <Link to="/agents/" params={{ name }}>
              Show the current one
            </Link>
          }
        />
      )}
      {agent.failed_at && !earlier ? (
        <Notice
          tone="bad"
          title={
            <>
              Its verification failed <Ago at={agent.failed_at} />, so it has no badge and no report
            </>
          }
        >
          <div className="sentence">
            <Untrusted>{agent.badge_reason ?? ""}</Untrusted>
          </div>
        </Notice>
      ) : (
        id && (
          <Report
            agent={name}
            run={id}
            mayDispute={mine && !earlier}
            standing={earlier ? undefined : agent}
            outdated={!earlier && awaitsAdvisory(agent)}
          />
        )
      )}
      <RunHistory name={name} runs={runs} />
    </>
  );
}

export function AgentView({ name }: { name: string }) {
  const path = { params: { path: { agent_id: name } } };
  const found = useQuery({
    queryKey: ["agents", "one", name],
    queryFn: () => reply(api.GET("/v1/agents/{agent_id}", path)),
    refetchInterval: (query) => !!query.state.data?.under_way.length && 2000,
  });
  const rerun = useAction(() => reply(api.POST("/v1/agents/{agent_id}/runs", { ...path, body: {} })), {
    changes: ["agents"],
  });
  const me = useSession().name;
  const mine = useMay("publisher") && found.data?.publisher === me;
  const mayRead = useMayForAll("auditor") || mine;
  const mayRun = useMay("admin") || mine;
  const agent = found.data;
  return (
    <Page
      title={agent ? <Name>{agent.agent_id}</Name> : "Agent"}
      about={agent && <Untrusted>{[agent.display_name, agent.description].filter(Boolean).join(" · ")}</Untrusted>}
      back={{ to: "/agents/", children: "All agents" }}
      actions={
        agent &&
        mayRun && (
          <Button
            size="xs"
            variant="default"
            leftSection={<RefreshCw size={14} />}
            disabled={agent.under_way.length > 0}
            loading={rerun.isPending}
            onClick={() => rerun.mutate()}
          >
            Verify again
          </Button>
        )
      }
    >
      <Failure error={rerun.error} title="The run was not started" />
      <Loaded query={found} framed>
        {(agent) => (
          <>
            <Standing agent={agent} />
            {mayRead ? (
              <Reports agent={agent} mine={mine} />
            ) : (
              <Panel>
                <Empty icon={Lock} title="Its reports are not public">
                  Its publisher, auditors and admins can read them.
                </Empty>
              </Panel>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
