"use client";

import { Page } from "@/ui/Page";
import { Panel } from "@/ui/Panel";
import { Loaded } from "@/ui/states";

export default function Crashed({ error }: { error: Error }) {
  return (
    <Page title="The console failed">
      <Panel>
        <Loaded query={{ data: undefined, error, refetch: () => location.reload() }}>{() => null}</Loaded>
      </Panel>
    </Page>
  );
}
