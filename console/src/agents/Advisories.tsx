import { Button } from "@mantine/core";
import { DatabaseZap } from "lucide-react";
import { useAction } from "@/api/action";
import { api, reply } from "@/api/client";
import { usePages } from "@/api/pages";
import { useMay } from "@/session/session";
import { Untrusted } from "@/text/Untrusted";
import { PagedTable } from "@/ui/DataTable";
import { count } from "@/ui/format";
import { Failure } from "@/ui/Notice";
import { Panel } from "@/ui/Panel";
import { Empty } from "@/ui/states";
import { Ago } from "@/ui/Time";

export function Advisories() {
  const sources = usePages(["advisories"], () => reply(api.GET("/v1/advisories")), { refetchInterval: 15_000 });
  const sync = useAction(() => reply(api.POST("/v1/advisories/sync")), {
    changes: ["advisories"],
    done: "A worker will sync the advisories.",
  });
  const button = useMay("admin") && !!sources.data?.length && (
    <Button size="xs" variant="default" loading={sync.isPending} onClick={() => sync.mutate()}>
      Sync now
    </Button>
  );
  return (
    <Panel flush title="Advisories" about="Badges stand however old these get, so watch their age." actions={button}>
      <Failure error={sync.error} />
      <PagedTable
        label="Advisories"
        pages={sources}
        rowKey={(source) => source.ecosystem}
        empty={
          <Empty icon={DatabaseZap} title="None has been fetched">
            They are fetched once a published agent has dependencies.
          </Empty>
        }
        columns={[
          { header: "Ecosystem", cell: (source) => <Untrusted>{source.ecosystem}</Untrusted> },
          { header: "Records", kind: "number", cell: (source) => count(source.records) },
          { header: "Last synced", cell: (source) => (source.synced_at ? <Ago at={source.synced_at} /> : "Never") },
          {
            header: "Problem",
            kind: "wide",
            cell: (source) =>
              source.problem ? <Untrusted>{source.problem}</Untrusted> : <span className="muted">None</span>,
          },
        ]}
      />
    </Panel>
  );
}
