import { Button, UnstyledButton, VisuallyHidden } from "@mantine/core";
import { getCoreRowModel, getSortedRowModel, useReactTable } from "@tanstack/react-table";
import { ArrowDown, ArrowUp, ChevronsUpDown } from "lucide-react";
import type { ReactNode } from "react";
import type { Pages } from "@/api/pages";
import { Loaded } from "./states";
import styles from "./table.module.css";

export interface Column<Row> {
  header: string;
  cell: (row: Row) => ReactNode;
  sortBy?: (row: Row) => string | number;
  /** `wide` takes the spare width; `actions` has no visible header. */
  kind?: "wide" | "number" | "actions";
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rowKey: (row: Row) => string | number;
  empty: ReactNode;
}

const ARROWS = { asc: ArrowUp, desc: ArrowDown, none: ChevronsUpDown };
const ORDERS = { asc: "ascending", desc: "descending", none: undefined } as const;

/** On a phone each row becomes a card. A link in the first column makes its whole row clickable. */
export function DataTable<Row>({
  label,
  columns,
  rows,
  rowKey,
  empty,
  partial,
}: Props<Row> & { rows: Row[]; partial?: boolean }) {
  const table = useReactTable({
    data: rows,
    columns: columns.map(({ header, sortBy }) => ({ id: header, accessorFn: sortBy })),
    getRowId: (row) => String(rowKey(row)),
    getCoreRowModel: getCoreRowModel(),
    getSortedRowModel: getSortedRowModel(),
    // Sorting the part that has been loaded would pass for a sorting of the whole.
    enableSorting: !partial,
    autoResetAll: false,
  });
  if (rows.length === 0) return empty;
  return (
    <div className={styles.frame}>
      <table className={styles.table} aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ header, kind }) => {
              const column = table.getColumn(header);
              const order = column?.getIsSorted() || "none";
              const Arrow = ARROWS[order];
              return (
                <th key={header} scope="col" data-kind={kind} aria-sort={ORDERS[order]}>
                  {column?.getCanSort() ? (
                    <UnstyledButton onClick={column.getToggleSortingHandler()}>
                      {header} <Arrow size={12} />
                    </UnstyledButton>
                  ) : kind === "actions" ? (
                    <VisuallyHidden>{header}</VisuallyHidden>
                  ) : (
                    header
                  )}
                </th>
              );
            })}
          </tr>
        </thead>
        <tbody>
          {table.getRowModel().rows.map((row) => (
            <tr key={row.id}>
              {columns.map(({ header, kind, cell }) => (
                <td key={header} data-kind={kind} data-label={header}>
                  <div>{cell(row.original)}</div>
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function More({ pages, children = "Show more" }: { pages: Omit<Pages<unknown>, "data">; children?: string }) {
  return (
    pages.hasNextPage && (
      <div className={styles.more}>
        <Button variant="subtle" size="xs" loading={pages.isFetchingNextPage} onClick={() => pages.fetchNextPage()}>
          {children}
        </Button>
      </div>
    )
  );
}

export function PagedTable<Row>({ pages, ...table }: Props<Row> & { pages: Pages<Row> }) {
  return (
    <Loaded query={pages}>
      {(rows) => (
        <>
          <DataTable rows={rows} partial={pages.hasNextPage} {...table} />
          <More pages={pages} />
        </>
      )}
    </Loaded>
  );
}
