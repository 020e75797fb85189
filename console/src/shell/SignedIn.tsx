"use client";

import { Center, Loader } from "@mantine/core";
import { useEffect, useRef, type ReactNode } from "react";
import { SessionContext, signingOut, useSessionState } from "@/session/session";
import { href } from "@/ui/address";
import { Loaded } from "@/ui/states";
import { Doorstep } from "./Doorstep";
import { Shell } from "./Shell";

/** Shows its children to someone who is signed in, and sends anyone else to sign in. */
export function SignedIn({ children }: { children: ReactNode }) {
  const state = useSessionState();
  const session = state.data?.session;
  const name = session === null ? null : session?.name;
  const first = useRef<string>(undefined);

  // Both are full loads, so that nothing of one person's stays in memory for the next.
  useEffect(() => {
    if (name === null && signingOut.current) {
      location.replace("/sign-in/");
    } else if (name === null) {
      const next = location.pathname === "/" ? null : location.pathname + location.search;
      location.replace(href("/sign-in/", { next, ended: first.current && "1" }));
    } else if (name !== undefined && (first.current ??= name) !== name) {
      location.reload();
    }
  }, [name]);

  if (session) {
    return (
      <SessionContext value={session}>
        <Shell observing={state.data?.mode === "observe"}>{children}</Shell>
      </SessionContext>
    );
  }
  if (state.errorUpdateCount > 0 && !state.data) {
    const error = state.error ?? new Error("Trying again…");
    return (
      <Doorstep title="Not connected">
        <Loaded query={{ data: undefined, error, refetch: state.refetch }}>{() => null}</Loaded>
      </Doorstep>
    );
  }
  return (
    <Center component="main" h="100dvh">
      <title>Sentinel</title>
      <Loader size="sm" role="status" aria-label="Loading" />
    </Center>
  );
}
