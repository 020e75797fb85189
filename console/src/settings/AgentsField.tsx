import { MultiSelect } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { api, reply } from "@/api/client";

/** Limits a key or a webhook to some agents. With none chosen, it is for all. */
export function AgentsField({ value, onChange }: { value: string[]; onChange: (agents: string[]) => void }) {
  const policy = useQuery({ queryKey: ["tools", "policy"], queryFn: () => reply(api.GET("/v1/policy")) });
  return (
    <MultiSelect
      label="Only for these agents"
      placeholder={value.length > 0 ? undefined : "All agents"}
      searchable
      data={policy.data?.agents.map((agent) => agent.name) ?? []}
      error={policy.error?.message}
      value={value}
      onChange={onChange}
    />
  );
}
