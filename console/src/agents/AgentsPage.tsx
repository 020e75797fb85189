"use client";

import { useWaiting } from "@/api/live";
import { useMayForAll } from "@/session/session";
import { useParams } from "@/ui/address";
import { Page, Tabs } from "@/ui/Page";
import { Advisories } from "./Advisories";
import { AgentList } from "./AgentList";
import { AgentView } from "./AgentView";
import { DisputeQueue } from "./DisputeQueue";
import { Reviews } from "./Reviews";

export function AgentsPage() {
  const params = useParams();
  const reader = useMayForAll("auditor", "publisher");
  const open = useWaiting()?.disputes;
  if (params.name) return <AgentView key={params.name} name={params.name} />;
  const tab = reader && params.tab === "disputes" ? "disputes" : undefined;
  return (
    <Page title="Agents">
      {reader && (
        <Tabs
          page="/agents/"
          current={tab}
          tabs={[{ label: "Registry" }, { id: "disputes", label: "Disputes", count: open }]}
        />
      )}
      {reader && !tab && <Reviews />}
      {tab ? <DisputeQueue /> : <AgentList />}
      {reader && !tab && <Advisories />}
    </Page>
  );
}
