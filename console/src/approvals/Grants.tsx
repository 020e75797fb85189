import { Button, Text } from "@mantine/core";
import { KeySquare } from "lucide-react";
import { useState } from "react";
import { api, byId, reply, type Schema } from "@/api/client";
import { usePages } from "@/api/pages";
import { Name, Untrusted } from "@/text/Untrusted";
import { ConfirmDialog } from "@/ui/ConfirmDialog";
import { PagedTable } from "@/ui/DataTable";
import { count } from "@/ui/format";
import { Link } from "@/ui/Link";
import { Panel } from "@/ui/Panel";
import { Empty } from "@/ui/states";
import { Ago } from "@/ui/Time";
import { ANY_TARGET } from "./approval";

type Grant = Schema["Grant"];

function Target({ grant: { target, pattern } }: { grant: Grant }) {
  if (!pattern) return target ? <Name>{target}</Name> : "The tool itself";
  return target === ANY_TARGET ? (
    "any target"
  ) : (
    <>
      anything in <Name>{target}</Name>
    </>
  );
}

function RevokeDialog({ grant, onClose }: { grant: Grant; onClose: () => void }) {
  const revoke = () => reply(api.POST("/v1/grants/{id}/revoke", byId(grant.id)));
  return (
    <ConfirmDialog verb="revoke" noun="grant" act={revoke} onClose={onClose}>
      <Text>
        Calls to <Name>{grant.tool}</Name>{" "}
        {grant.target && (
          <>
            with <Target grant={grant} />
          </>
        )}{" "}
        will be held again, unless another grant covers them.
      </Text>
    </ConfirmDialog>
  );
}

export function Grants() {
  const [revoking, setRevoking] = useState<Grant>();
  const grants = usePages(["grants"], (cursor) => reply(api.GET("/v1/grants", { params: { query: { cursor } } })), {
    refetchInterval: 15_000,
  });
  return (
    <Panel
      flush
      title="Open grants"
      about="Targets that an approver has trusted for a tool, for a number of uses and a time."
    >
      <PagedTable
        label="Open grants"
        pages={grants}
        rowKey={(grant) => grant.id}
        empty={
          <Empty icon={KeySquare} title="No open grants">
            Choose Grant on a held call to stop being asked about the same target.
          </Empty>
        }
        columns={[
          {
            header: "Target",
            kind: "wide",
            cell: (grant) => (
              <div className={grant.pattern ? "sentence" : undefined}>
                <Target grant={grant} />
              </div>
            ),
          },
          { header: "Tool", cell: (grant) => <Name>{grant.tool}</Name>, sortBy: (grant) => grant.tool },
          { header: "Agent", cell: (grant) => <Untrusted>{grant.agent}</Untrusted>, sortBy: (grant) => grant.agent },
          {
            header: "End user",
            cell: ({ end_user }) =>
              end_user === null ? <span className="muted">None named</span> : <Untrusted>{end_user}</Untrusted>,
          },
          {
            header: "Covers",
            cell: ({ conversation }) =>
              conversation ? (
                <Link to="/conversations/" params={{ id: conversation }}>
                  One conversation
                </Link>
              ) : (
                "Every conversation"
              ),
          },
          { header: "Uses left", kind: "number", cell: (grant) => count(grant.uses_left) },
          {
            header: "Expires",
            cell: (grant) => <Ago at={grant.expires_at} />,
            sortBy: (grant) => Date.parse(grant.expires_at),
          },
          { header: "Granted by", cell: (grant) => <Untrusted>{grant.granted_by}</Untrusted> },
          {
            header: "Actions",
            kind: "actions",
            cell: (grant) => (
              <Button size="compact-sm" variant="default" onClick={() => setRevoking(grant)}>
                Revoke
              </Button>
            ),
          },
        ]}
      />
      {revoking && <RevokeDialog grant={revoking} onClose={() => setRevoking(undefined)} />}
    </Panel>
  );
}
