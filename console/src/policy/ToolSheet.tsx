import { Text } from "@mantine/core";
import type { Schema } from "@/api/client";
import { Name, Untrusted } from "@/text/Untrusted";
import { Json, Value } from "@/text/Value";
import { Notice } from "@/ui/Notice";
import { Facts, Part } from "@/ui/Panel";
import { Sheet } from "@/ui/Sheet";
import { Status } from "@/ui/Status";
import { Accept, Difference } from "./definitions";

export type Tool = Schema["PolicyTool"];

export const runnerOf = (tool: Tool) =>
  ({ mcp: `MCP: ${tool.upstream}`, http: "HTTP", client: "The application" })[tool.runs];

export const approvalOf = (tool: Tool) =>
  (tool.always_approve ? "Always" : "By the rules") + (tool.approvers > 1 ? `, ${tool.approvers} approvers` : "");

export function ToolSheet({ tool, pin, onClose }: { tool: Tool; pin?: Schema["ToolState"]; onClose: () => void }) {
  const trusted = tool.trusted.includes("**") ? "All of it" : <Name>{tool.trusted.join(", ")}</Name>;
  return (
    <Sheet title={<Name>{tool.name}</Name>} onClose={onClose}>
      {pin?.problem && (
        <Notice tone="bad" title="Calls to it are denied">
          <Untrusted>{pin.problem}</Untrusted>
        </Notice>
      )}
      <Facts
        facts={{
          Effect: <Status>{tool.effect}</Status>,
          "Runs on": <Untrusted>{runnerOf(tool)}</Untrusted>,
          Approval: approvalOf(tool),
          "Returns private data": tool.private ? "Yes" : "No",
          "Trusted in its result": tool.trusted.length > 0 ? trusted : "Nothing, so any result taints",
          Definition: pin && <Status>{pin.state}</Status>,
        }}
      />
      <Part title="Roles of its arguments">
        {Object.keys(tool.args).length > 0 ? (
          <Value value={tool.args} />
        ) : (
          <Text c="dimmed">None is declared, so all count as content.</Text>
        )}
      </Part>
      {pin?.definition != null && (
        <Part
          title={pin.state === "suspended" ? "What its server changed" : "As its server describes it"}
          aside={<Accept pin={pin} />}
        >
          {pin.state === "pinned" && (
            <Text c="dimmed">
              Until an admin accepts it, this description taints a conversation on the MCP gateway.
            </Text>
          )}
          {pin.state === "suspended" ? <Difference pin={pin} /> : <Json value={pin.definition} />}
        </Part>
      )}
    </Sheet>
  );
}
