import { Loader } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Wrench } from "lucide-react";
import { api, reply, type Schema } from "@/api/client";
import { Name, Untrusted } from "@/text/Untrusted";
import { setParams, useParams } from "@/ui/address";
import { DataTable } from "@/ui/DataTable";
import { Filters, matches, SearchField } from "@/ui/filters";
import { Link } from "@/ui/Link";
import { Failure } from "@/ui/Notice";
import { Panel } from "@/ui/Panel";
import { Empty } from "@/ui/states";
import { Status } from "@/ui/Status";
import { Tag } from "@/ui/Tag";
import { ChangedDefinitions } from "./definitions";
import { approvalOf, runnerOf, ToolSheet, type Tool } from "./ToolSheet";

export function Tools({ policy }: { policy: Schema["PolicyInForce"] }) {
  const { q, tool: chosen } = useParams();
  // This asks every upstream, which can take seconds, so the table does not wait for it.
  const pins = useQuery({ queryKey: ["tools", "pins"], queryFn: () => reply(api.GET("/v1/tools")) });
  const pinOf = (tool: Tool) => pins.data?.items.find((pin) => pin.name === tool.name);
  const open = policy.tools.find((tool) => tool.name === chosen);

  function definition(tool: Tool) {
    const pin = pinOf(tool);
    if (!pin)
      return pins.isPending ? <Loader size={12} role="img" aria-label="Asking the upstream" /> : <Tag>Not known</Tag>;
    return pin.problem && pin.state !== "suspended" ? <Tag tone="bad">Calls denied</Tag> : <Status>{pin.state}</Status>;
  }

  return (
    <>
      <Failure error={pins.error} title="The tools' definitions could not be checked" />
      <ChangedDefinitions pins={pins.data?.items.filter((pin) => pin.state === "suspended") ?? []} />
      <Panel flush>
        <Filters>
          <SearchField name="q" label="Search the tools" />
        </Filters>
        <DataTable
          label="Tools"
          rows={policy.tools.filter((tool) => matches(q, tool.name, tool.upstream, tool.effect))}
          rowKey={(tool) => tool.name}
          empty={
            <Empty icon={Wrench} title={q ? "No tool matches" : "No tool is declared"}>
              A call to a tool that the configuration does not declare is denied.
            </Empty>
          }
          columns={[
            {
              header: "Tool",
              sortBy: (tool) => tool.name,
              cell: ({ name }) => (
                <Link to="/policy/" params={{ q, tool: name }} scroll={false}>
                  <Name>{name}</Name>
                </Link>
              ),
            },
            { header: "Effect", cell: (tool) => <Status>{tool.effect}</Status>, sortBy: (tool) => tool.effect },
            { header: "Runs on", cell: (tool) => <Untrusted>{runnerOf(tool)}</Untrusted>, sortBy: runnerOf },
            {
              header: "Targets",
              kind: "wide",
              cell: ({ args }) => (
                <Name>
                  {Object.keys(args)
                    .filter((path) => args[path] !== "plain")
                    .join(", ") || null}
                </Name>
              ),
            },
            { header: "Approval", cell: approvalOf },
            { header: "Definition", cell: definition },
          ]}
        />
      </Panel>
      {open && <ToolSheet tool={open} pin={pinOf(open)} onClose={() => setParams({ tool: null })} />}
    </>
  );
}
