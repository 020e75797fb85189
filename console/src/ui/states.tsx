/** What stands in for content that is empty, on its way, or could not be had. */

import { Button, Skeleton, Stack } from "@mantine/core";
import { CloudOff, SearchX, type LucideIcon } from "lucide-react";
import { Fragment, type ReactNode } from "react";
import { Refusal } from "@/api/client";
import { Untrusted } from "@/text/Untrusted";
import { Notice } from "./Notice";
import { Panel } from "./Panel";
import styles from "./ui.module.css";

export function Empty({ icon: Icon, title, children }: { icon: LucideIcon; title: string; children?: ReactNode }) {
  return (
    <div className={styles.empty}>
      <span>
        <Icon size={20} />
      </span>
      <strong>{title}</strong>
      {children && <div className="muted">{children}</div>}
    </div>
  );
}

export function Loading() {
  return (
    <Stack role="status" aria-label="Loading" aria-busy p="md" gap={18}>
      {["35%", "92%", "78%", "86%", "55%"].map((width) => (
        <Skeleton key={width} height={13} width={width} />
      ))}
    </Stack>
  );
}

export interface Loadable<T> {
  data: T | undefined;
  error: Error | null;
  refetch: () => unknown;
}

interface Props<T> {
  query: Loadable<T>;
  /** It stands on the page itself, so what stands in for it needs a panel. */
  framed?: boolean;
  children: (data: T) => ReactNode;
}

export function Loaded<T>({ query, framed, children }: Props<T>) {
  const { data, error } = query;
  const retry = (
    <Button variant="default" size="xs" onClick={() => query.refetch()}>
      Try again
    </Button>
  );
  if (data !== undefined) {
    return (
      <>
        {/* A lost connection has a banner of its own. */}
        {error instanceof Refusal && (
          <Notice tone="warn" role="status" title="This may be out of date" action={retry}>
            <Untrusted>{error.message}</Untrusted>
          </Notice>
        )}
        {children(data)}
      </>
    );
  }
  const Frame = framed ? Panel : Fragment;
  if (!error)
    return (
      <Frame>
        <Loading />
      </Frame>
    );
  const missing = error instanceof Refusal && error.status === 404;
  return (
    <Frame>
      <div role="alert">
        <Empty icon={missing ? SearchX : CloudOff} title={missing ? "Not found" : "This could not be loaded"}>
          <Stack align="center" gap="sm">
            <div className="sentence">
              <Untrusted>{error.message}</Untrusted>
            </div>
            {!missing && retry}
          </Stack>
        </Empty>
      </div>
    </Frame>
  );
}
