import { useInfiniteQuery, type QueryKey } from "@tanstack/react-query";
import type { Loadable } from "@/ui/states";

export interface Pages<Item> extends Loadable<Item[]> {
  isRefetching: boolean;
  hasNextPage: boolean;
  isFetchingNextPage: boolean;
  fetchNextPage: () => unknown;
}

interface Options {
  enabled?: boolean;
  refetchInterval?: number;
}

/** A listing that the API gives a page at a time, as one list. */
export function usePages<Item>(
  queryKey: QueryKey,
  read: (cursor: string | undefined) => Promise<{ items: Item[]; next: string | null }>,
  options: Options = {},
): Pages<Item> {
  return useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => read(pageParam),
    ...PAGING,
    select: (data) => itemsOf(data),
    ...options,
  });
}

export const PAGING = {
  initialPageParam: undefined as string | undefined,
  getNextPageParam: (page: { next: string | null }) => page.next,
};

export const itemsOf = <Item>({ pages }: { pages: { items: Item[] }[] }) => pages.flatMap((page) => page.items);

/** For the routes whose cursor is a number. */
export const numeric = (cursor: string | undefined) => (cursor === undefined ? undefined : Number(cursor));
