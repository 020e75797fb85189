"use client";

import { useMay } from "@/session/session";
import { useParams } from "@/ui/address";
import { Page, Tabs } from "@/ui/Page";
import { Keys } from "./Keys";
import { Webhooks } from "./Webhooks";

export function SettingsPage() {
  const admin = useMay("admin");
  const tab = useParams().tab === "webhooks" || !admin ? "webhooks" : undefined;
  return (
    <Page title="Settings">
      {admin && (
        <Tabs page="/settings/" current={tab} tabs={[{ label: "Keys" }, { id: "webhooks", label: "Webhooks" }]} />
      )}
      {tab ? <Webhooks /> : <Keys />}
    </Page>
  );
}
