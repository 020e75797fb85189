import { Pagination, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Equal } from "lucide-react";
import { useState } from "react";
import { api, byId, reply, type Schema } from "@/api/client";
import { Name, Untrusted } from "@/text/Untrusted";
import { DataTable } from "@/ui/DataTable";
import { sentence } from "@/ui/format";
import { Failure } from "@/ui/Notice";
import { Panel } from "@/ui/Panel";
import { Empty } from "@/ui/states";
import { Tag } from "@/ui/Tag";

const PAGE = 15;

function verbOf({ gain, change }: Schema["ReportChange"]) {
  if (!gain) return sentence(change);
  return change === "added" ? "Gained" : "Widened";
}

function Detail({ change: { before, after } }: { change: Schema["ReportChange"] }) {
  if (!before || !after) return <Untrusted lines>{before ?? after ?? ""}</Untrusted>;
  return Object.entries({ Was: before, Now: after }).map(([label, text]) => (
    <div key={label}>
      <span className="muted">{label}: </span>
      <Untrusted lines>{text}</Untrusted>
    </div>
  ));
}

/** Nothing is drawn for an agent's first version. */
export function Changes({ run }: { run: string }) {
  const [page, setPage] = useState(1);
  const { data: found, error } = useQuery({
    queryKey: ["changes", run],
    queryFn: () => reply(api.GET("/v1/runs/{id}/changes", byId(run))),
  });
  if (!found) return <Failure error={error} title="What changed could not be read" />;
  const pages = Math.ceil(found.changes.length / PAGE);
  const gaps = found.not_compared.length ? ` Not compared: ${found.not_compared.join("; ")}.` : "";
  return (
    <Panel
      flush
      title="What changed"
      about={<Untrusted>{`Since ${found.against}, which scored ${found.previous_score}.${gaps}`}</Untrusted>}
    >
      <DataTable
        label="Changes"
        rows={found.changes.map((each, index) => ({ ...each, index })).slice((page - 1) * PAGE, page * PAGE)}
        rowKey={(each) => each.index}
        empty={<Empty icon={Equal} title="Nothing changed in what was compared" />}
        columns={[
          { header: "Change", cell: (each) => <Tag tone={each.gain ? "warn" : "neutral"}>{verbOf(each)}</Tag> },
          { header: "Kind", cell: (each) => sentence(each.kind) },
          { header: "Name", cell: (each) => <Name>{each.name}</Name> },
          { header: "Detail", kind: "wide", cell: (each) => <Detail change={each} /> },
        ]}
      />
      {pages > 1 && (
        <Text component="nav" aria-label="Pages of changes" p="sm">
          <Pagination size="sm" withControls={false} total={pages} value={page} onChange={setPage} />
        </Text>
      )}
    </Panel>
  );
}
