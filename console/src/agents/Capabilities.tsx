import type { Schema } from "@/api/client";
import { Name, Untrusted } from "@/text/Untrusted";
import { DataTable } from "@/ui/DataTable";
import { count } from "@/ui/format";
import { Panel } from "@/ui/Panel";
import styles from "./agents.module.css";

type Found = Schema["ReportCapabilities"];

const MOST = 40;
const EFFECTS = {
  critical: "Tools that may be critical",
  write: "Tools that write",
  fetch: "Tools that read or fetch",
  read: "Tools that only read",
};
const USES = { hosts: "Hosts", files: "Files", secrets: "Secrets", programs: "Programs" } as const;

function rowsOf(found: Found) {
  const tools = Object.entries(EFFECTS).map(([effect, label]) => ({
    label,
    names: (found.tools ?? []).filter((tool) => tool.effect === effect).map((tool) => tool.name),
  }));
  const uses = (Object.keys(USES) as (keyof typeof USES)[]).map((kind) => ({
    label: USES[kind],
    names: found[kind].map((each) => each.name),
  }));
  const files = { label: "Instructs or hooks with", names: Object.keys(found.agent_files) };
  return [...tools.filter((row) => row.names.length), ...uses, ...(files.names.length ? [files] : [])];
}

export function Capabilities({ found }: { found: Found }) {
  const gaps = found.unexamined.join("; ");
  return (
    <Panel
      flush
      title="What it can do"
      about={gaps ? <Untrusted>{`It may do more: ${gaps}.`}</Untrusted> : "As seen in its code and in the sandbox."}
    >
      <DataTable
        label="Capabilities"
        rows={rowsOf(found)}
        rowKey={(row) => row.label}
        empty={null}
        columns={[
          { header: "Kind", cell: (row) => <span className={styles.kind}>{row.label}</span> },
          {
            header: "Seen",
            kind: "wide",
            cell: ({ names }) =>
              names.length === 0 ? (
                <span className="muted">None seen</span>
              ) : (
                <span className={styles.names}>
                  {names.slice(0, MOST).map((name, index) => (
                    <Name key={index}>{name}</Name>
                  ))}
                  {names.length > MOST && `and ${count(names.length - MOST)} more`}
                </span>
              ),
          },
        ]}
      />
    </Panel>
  );
}
