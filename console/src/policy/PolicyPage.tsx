"use client";

import { Group } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { api, reply } from "@/api/client";
import { useMayForAll } from "@/session/session";
import { oneOf, useParams } from "@/ui/address";
import { Page, Tabs } from "@/ui/Page";
import { Loaded } from "@/ui/states";
import { Tag } from "@/ui/Tag";
import { Access } from "./Access";
import { Playground } from "./Playground";
import { Rules } from "./Rules";
import { Tools } from "./Tools";

const TABS = { rules: Rules, access: Access, playground: Playground };

export function PolicyPage() {
  const mayPlay = useMayForAll("approver", "auditor");
  const tab = oneOf(["rules", "access", ...(mayPlay ? (["playground"] as const) : [])], useParams().tab);
  const policy = useQuery({ queryKey: ["tools", "policy"], queryFn: () => reply(api.GET("/v1/policy")) });
  const Content = tab ? TABS[tab] : Tools;
  const settings = policy.data && (
    <Group gap={6}>
      <Tag>Rule set: {policy.data.rule_set}</Tag>
      {policy.data.mode === "enforce" ? <Tag tone="good">Enforcing</Tag> : <Tag tone="warn">Observing only</Tag>}
      {policy.data.detection ? <Tag tone="good">Detection on</Tag> : <Tag tone="warn">Detection off</Tag>}
    </Group>
  );
  return (
    <Page title="Policy" actions={settings}>
      <Tabs
        page="/policy/"
        current={tab}
        tabs={[
          { label: "Tools" },
          { id: "rules", label: "Rules" },
          { id: "access", label: "Access" },
          ...(mayPlay ? [{ id: "playground", label: "Playground" }] : []),
        ]}
      />
      <Loaded query={policy} framed>
        {(data) => <Content policy={data} />}
      </Loaded>
    </Page>
  );
}
