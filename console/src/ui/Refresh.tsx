import { Button } from "@mantine/core";
import { RefreshCw } from "lucide-react";

interface Props {
  query: { isRefetching: boolean; refetch: () => unknown };
  /** Said in place of "Refresh", when there is known to be more. */
  news?: string | false;
}

/** For what does not follow the live events. */
export function Refresh({ query, news }: Props) {
  return (
    <Button
      size="xs"
      variant={news ? "filled" : "default"}
      leftSection={<RefreshCw size={14} />}
      loading={query.isRefetching}
      onClick={() => query.refetch()}
    >
      {news || "Refresh"}
    </Button>
  );
}
