import { Pagination, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Package } from "lucide-react";
import { useState } from "react";
import { api, byId, reply, type Schema } from "@/api/client";
import { Name, Untrusted } from "@/text/Untrusted";
import { useParams } from "@/ui/address";
import { DataTable } from "@/ui/DataTable";
import { matches, SearchField } from "@/ui/filters";
import { plural } from "@/ui/format";
import { Panel } from "@/ui/Panel";
import { Empty, Loaded } from "@/ui/states";
import { Status } from "@/ui/Status";
import type { Finding } from "./FindingBody";

type Dependency = Schema["Dependency"];

const PAGE = 10;

export function Dependencies({ run, findings }: { run: string; findings: Finding[] }) {
  const search = useParams().package;
  const [wanted, setPage] = useState(1);
  const found = useQuery({
    queryKey: ["dependencies", run],
    queryFn: () => reply(api.GET("/v1/runs/{id}/dependencies", byId(run))),
    staleTime: Infinity,
  });
  // Findings come gravest first.
  const worst = ({ name, version }: Dependency) =>
    findings.find((each) => each.package === name && (!each.version || each.version === version));
  const all = found.data?.items ?? [];
  const matching = all.filter((each) => matches(search, each.name));
  const rows = [...matching.filter(worst), ...matching.filter((each) => !worst(each))];
  const pages = Math.ceil(rows.length / PAGE);
  const page = Math.max(1, Math.min(wanted, pages));
  return (
    <Panel
      flush
      title="Dependencies"
      about={all.length > 0 && `${plural(all.length, "package")}, those with findings first.`}
      actions={(all.length > PAGE || search) && <SearchField name="package" label="Search the packages" />}
    >
      <Loaded query={found}>
        {() => (
          <DataTable
            label="Dependencies"
            rows={rows.slice((page - 1) * PAGE, page * PAGE)}
            rowKey={(each) => `${each.ecosystem} ${each.name} ${each.version}`}
            empty={<Empty icon={Package} title={search ? "No package matches" : "This run recorded no dependencies"} />}
            columns={[
              { header: "Package", cell: (each) => <Name>{each.name}</Name> },
              {
                header: "Version",
                cell: (each) => (each.version ? <Name>{each.version}</Name> : <span className="muted">Not fixed</span>),
              },
              { header: "Ecosystem", cell: (each) => <Untrusted>{each.ecosystem}</Untrusted> },
              {
                header: "Worst finding",
                kind: "wide",
                cell: (each) => {
                  const finding = worst(each);
                  return finding ? (
                    <>
                      <Status>{finding.severity}</Status> <Name>{finding.check}</Name>
                    </>
                  ) : (
                    <span className="muted">–</span>
                  );
                },
              },
            ]}
          />
        )}
      </Loaded>
      {pages > 1 && (
        <Text component="nav" aria-label="Pages of dependencies" p="sm">
          <Pagination size="sm" withControls={false} total={pages} value={page} onChange={setPage} />
        </Text>
      )}
    </Panel>
  );
}
