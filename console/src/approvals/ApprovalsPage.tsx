"use client";

import { useWaiting } from "@/api/live";
import { oneOf, useParams } from "@/ui/address";
import { Page, Tabs } from "@/ui/Page";
import { Grants } from "./Grants";
import { History } from "./History";
import { Queue } from "./Queue";
import { UnknownCalls } from "./UnknownCalls";

const TABS = { grants: Grants, unknown: UnknownCalls, history: History };

export function ApprovalsPage() {
  const tab = oneOf(["grants", "unknown", "history"], useParams().tab);
  const waiting = useWaiting();
  const Content = tab ? TABS[tab] : Queue;
  return (
    <Page title="Approvals">
      <Tabs
        page="/approvals/"
        current={tab}
        tabs={[
          { label: "Queue", count: waiting?.approvals },
          { id: "unknown", label: "Unknown outcomes", count: waiting?.unknown_calls },
          { id: "grants", label: "Grants" },
          { id: "history", label: "History" },
        ]}
      />
      <Content />
    </Page>
  );
}
