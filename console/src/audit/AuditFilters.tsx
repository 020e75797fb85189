import { Button, Group, NativeSelect, Pill, TextInput } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useEffect, useRef } from "react";
import { api, reply } from "@/api/client";
import { visible } from "@/text/visible";
import { setParams, useParams } from "@/ui/address";
import { choices, Filters, SearchField } from "@/ui/filters";
import { dateTime, sentence } from "@/ui/format";
import { FILTERS, searchOf, VERDICTS } from "./search";

type Search = ReturnType<typeof searchOf>;

function Facet({
  search,
  name,
  values = [],
}: {
  search: Search;
  name: "kind" | "agent" | "tool" | "verdict";
  values?: readonly string[];
}) {
  const chosen = search[name] ?? "";
  // One from the address may not be among those that the server lists.
  const all = chosen && !values.includes(chosen) ? [chosen, ...values] : values;
  return (
    <NativeSelect
      size="xs"
      aria-label={sentence(name)}
      data={choices(`Any ${name}`, all.filter(Boolean), (value) => visible(value))}
      value={chosen}
      onChange={(event) => setParams({ [name]: event.currentTarget.value })}
    />
  );
}

/** Typed in local time; kept in the address as an instant, so that a shared link means the same elsewhere. */
function Bound({ search, name, label }: { search: Search; name: "since" | "until"; label: string }) {
  const at = search[name];
  const field = useRef<HTMLInputElement>(null);
  const local = at ? dateTime(new Date(at)).slice(0, -3).replace(" ", "T").padStart(16, "0") : "";
  // Never while it is typed in: setting the value makes the browser forget the first digit of a day or a month.
  useEffect(() => {
    if (field.current && document.activeElement !== field.current) field.current.value = local;
  }, [local]);
  return (
    <TextInput
      ref={field}
      size="xs"
      type="datetime-local"
      aria-label={label}
      leftSection={<span className="muted">{label}</span>}
      leftSectionWidth={46}
      leftSectionPointerEvents="none"
      fz="xs"
      max="9999-12-31T23:59"
      onChange={({ currentTarget: { value } }) =>
        setParams({ [name]: searchOf({ [name]: value })[name] }, "replaceState")
      }
    />
  );
}

export function AuditFilters() {
  const search = searchOf(useParams());
  const facets = useQuery({ queryKey: ["facets"], queryFn: () => reply(api.GET("/v1/audit/facets")) }).data;
  return (
    <Filters>
      <SearchField name="q" label="Search the trail" />
      <Facet search={search} name="kind" values={facets?.kinds} />
      <Facet search={search} name="agent" values={facets?.agents} />
      <Facet search={search} name="tool" values={facets?.tools} />
      <Facet search={search} name="verdict" values={VERDICTS} />
      <Group gap={8}>
        <Bound search={search} name="since" label="From" /> <Bound search={search} name="until" label="To" />
      </Group>
      {(["actor", "conversation"] as const).map(
        (name) =>
          search[name] && (
            <Pill
              key={name}
              withRemoveButton
              removeButtonProps={{ "aria-label": `Remove the ${name} filter`, "aria-hidden": false, tabIndex: 0 }}
              onRemove={() => setParams({ [name]: null })}
            >
              {sentence(name)}: <bdi>{visible(search[name])}</bdi>
            </Pill>
          ),
      )}
      {FILTERS.some((name) => search[name]) && (
        <Button
          variant="subtle"
          size="xs"
          onClick={() => setParams(Object.fromEntries(FILTERS.map((name) => [name, null])))}
        >
          Clear filters
        </Button>
      )}
    </Filters>
  );
}
