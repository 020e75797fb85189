"use client";

import { Button, Group, Menu, Text } from "@mantine/core";
import { useInfiniteQuery } from "@tanstack/react-query";
import { ChevronDown, Download, SearchX } from "lucide-react";
import { useEffect } from "react";
import { api, reply, type Schema } from "@/api/client";
import { itemsOf, numeric, PAGING } from "@/api/pages";
import { useMayForAll } from "@/session/session";
import { Highlight } from "@/text/Quote";
import { Name, Untrusted } from "@/text/Untrusted";
import { href, setParams, useParams, type Params } from "@/ui/address";
import { DataTable, type Column } from "@/ui/DataTable";
import { plural } from "@/ui/format";
import { Link } from "@/ui/Link";
import { Notice } from "@/ui/Notice";
import { Page } from "@/ui/Page";
import { Panel } from "@/ui/Panel";
import { Refresh } from "@/ui/Refresh";
import { Empty, Loaded, Loading } from "@/ui/states";
import { Status } from "@/ui/Status";
import { Timestamp } from "@/ui/Time";
import { AuditFilters } from "./AuditFilters";
import { RecordSheet } from "./RecordSheet";
import { excerpt, searchOf, summarise } from "./search";
import { Verify } from "./Verification";

// A search goes back through the trail in slices. It goes on by itself for this many, while it has found little.
const MOST_SLICES = 20;
const PAGE = 50;
const SHORT_ID = 13;

function Summary({ detail, wanted }: { detail: unknown; wanted: Params[string] }) {
  const [summary, found] = [summarise(detail), wanted && excerpt(detail, wanted)];
  return (
    <>
      {summary && (
        <div className="muted">
          <Untrusted>{summary}</Untrusted>
        </div>
      )}
      {found && (
        <div>
          <span className="muted">
            <Name>{found.path || "detail"}</Name>:{" "}
          </span>
          <Untrusted>{found.before}</Untrusted>
          <Highlight>{found.match}</Highlight>
          <Untrusted>{found.after}</Untrusted>
        </div>
      )}
    </>
  );
}

const columns = (params: Params): Column<Schema["AuditRecord"]>[] => [
  {
    header: "Time",
    cell: ({ id, at }) => (
      <Link to="/audit/" params={{ ...params, record: String(id) }} scroll={false}>
        <Timestamp at={at} />
      </Link>
    ),
  },
  { header: "Kind", cell: (record) => <Name>{record.kind}</Name> },
  { header: "Actor", cell: (record) => record.actor && <Untrusted>{record.actor}</Untrusted> },
  {
    header: "Agent",
    cell: ({ agent, conversation }) =>
      (agent ?? conversation) && (
        <>
          <Untrusted>{agent ?? ""}</Untrusted>
          {conversation && (
            <Text size="xs">
              <Link to="/conversations/" params={{ id: conversation }} title="Open the conversation">
                <Name>{conversation.slice(0, SHORT_ID)}</Name>
              </Link>
            </Text>
          )}
        </>
      ),
  },
  { header: "Tool", cell: (record) => record.tool && <Name>{record.tool}</Name> },
  { header: "Verdict", cell: (record) => record.verdict && <Status>{record.verdict}</Status> },
  {
    header: "Summary",
    kind: "wide",
    cell: ({ detail }) => <Summary detail={detail} wanted={params.q} />,
  },
];

function Export({ search }: { search: Params }) {
  const wholeTrail = useMayForAll("auditor");
  return (
    <Menu position="bottom-end" withInitialFocusPlaceholder={false}>
      <Menu.Target>
        <Button
          variant="default"
          size="xs"
          leftSection={<Download size={14} />}
          rightSection={<ChevronDown size={14} />}
        >
          Export
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        <Menu.Item component="a" href={href("/v1/audit/export.csv", search)} download="sentinel-audit.csv">
          This search, as CSV
        </Menu.Item>
        <Menu.Item component="a" href={href("/v1/audit/selection", search)} download="sentinel-selection.jsonl">
          This search, signed
        </Menu.Item>
        {wholeTrail && (
          <Menu.Item component="a" href="/v1/audit/export" download="sentinel-audit.jsonl">
            The whole trail, signed, whatever the filters
          </Menu.Item>
        )}
      </Menu.Dropdown>
    </Menu>
  );
}

export function AuditPage() {
  const params = useParams();
  const search = searchOf(params);
  // Not under a live topic: rows must not move under someone who is reading them.
  const found = useInfiniteQuery({
    queryKey: ["records", search],
    queryFn: ({ pageParam }) =>
      reply(api.GET("/v1/audit/search", { params: { query: { ...search, cursor: numeric(pageParam), limit: PAGE } } })),
    ...PAGING,
    gcTime: 0,
  });
  const { data, hasNextPage, isFetching, isError, fetchNextPage } = found;
  const slices = data?.pages.length ?? 0;
  const rows = data ? itemsOf(data) : [];
  const reached = data?.pages.at(-1)?.searched_to;
  const goOn = hasNextPage && !isError && rows.length < PAGE && slices < MOST_SLICES;
  useEffect(() => {
    if (goOn && !isFetching) void fetchNextPage();
  }, [goOn, isFetching, slices, fetchNextPage]);

  const nothing = goOn ? (
    <Loading />
  ) : (
    <Empty icon={SearchX} title={hasNextPage ? "Nothing found so far" : "No record matches"}>
      {hasNextPage ? "Older records have not been searched yet." : "Try fewer filters, or a longer period."}
    </Empty>
  );
  return (
    <Page
      title="Audit"
      actions={
        <>
          <Refresh query={found} />
          <Export search={search} />
        </>
      }
    >
      {useMayForAll("auditor") && <Verify />}
      {search.q && (
        <Notice tone="info" title="This searches the records, not the messages and results">
          A record has a call&rsquo;s targets and its arguments, without credentials or very long texts.{" "}
          <Link to="/conversations/" params={{ value: search.q }} className="underlined">
            Find it in conversations
          </Link>
        </Notice>
      )}
      <Panel flush>
        <AuditFilters />
        <Loaded query={found}>
          {() => (
            <>
              <DataTable
                label="Audit records"
                rows={rows}
                columns={columns(params)}
                rowKey={(record) => record.id}
                empty={nothing}
              />
              <Group justify="space-between" px="md" py={8} style={{ borderTop: "1px solid var(--line)" }}>
                <Text size="xs" c="dimmed" role="status">
                  {plural(rows.length, "record")}, newest first.{" "}
                  {hasNextPage
                    ? reached && (
                        <>
                          Searched back to <Timestamp at={reached} />.
                        </>
                      )
                    : "No other record matches."}
                </Text>
                {hasNextPage && (
                  <Button variant="subtle" size="xs" loading={found.isFetchingNextPage} onClick={() => fetchNextPage()}>
                    Show older records
                  </Button>
                )}
              </Group>
            </>
          )}
        </Loaded>
      </Panel>
      {(params.record ?? params.seq) && (
        <RecordSheet id={params.record} seq={params.seq} onClose={() => setParams({ record: null, seq: null })} />
      )}
    </Page>
  );
}
