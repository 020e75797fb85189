"use client";

import { Button, Divider, PasswordInput, Stack, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { api, reply } from "@/api/client";
import { Doorstep } from "@/shell/Doorstep";
import { safeNext } from "@/shell/places";
import { Untrusted } from "@/text/Untrusted";
import { href, useParams } from "@/ui/address";
import { Failure, Notice } from "@/ui/Notice";
import { Loaded } from "@/ui/states";
import { rememberDestination, takeDestination } from "./destination";
import { useSessionState } from "./session";

// The address carries only a code, so that a link cannot put words on this page.
const PROVIDER_ERRORS = new Map([
  ["no-role", "None of your groups has a role in Sentinel. Ask an admin to map one."],
  [
    "too-many-groups",
    "You are in so many groups that your identity provider sent none. Ask an admin to use app roles, or to send only this application's groups.",
  ],
  ["no-name", "Your identity provider gave no verified name for you. Ask an admin to check its claims."],
  ["denied", "Your identity provider refused, or you cancelled."],
  ["expired", "That took too long, or began in another browser. Try again."],
  ["provider", "The identity provider could not be reached, or its answer was not valid. The audit trail says why."],
]);

/** What the fragment held. It is taken out of the address at once, so that no code stays in the history. */
function useFragment(): URLSearchParams | undefined {
  const [fragment, setFragment] = useState<URLSearchParams>();
  useEffect(() => {
    function take() {
      const found = new URLSearchParams(location.hash.slice(1));
      setFragment((earlier) => (found.size ? found : (earlier ?? found)));
      if (location.hash) history.replaceState(history.state, "", location.pathname + location.search);
    }
    take();
    addEventListener("hashchange", take);
    return () => removeEventListener("hashchange", take);
  }, []);
  return fragment;
}

export function SignIn() {
  const params = useParams();
  const next = safeNext(params.next);
  const state = useSessionState();
  const fragment = useFragment();
  const [key, setKey] = useState("");
  const { mutate, ...signIn } = useMutation({
    mutationFn: (body: { key: string } | { code: string }) => reply(api.POST("/v1/session", { body })),
    onSuccess: (_, body) => {
      const remembered = takeDestination();
      location.replace("code" in body && !params.next ? remembered : next);
    },
  });
  const busy = signIn.isPending || signIn.isSuccess;
  const code = fragment?.get("code");
  const providerError = PROVIDER_ERRORS.get(fragment?.get("error") ?? "");
  const signedOut = state.data?.session === null;

  useEffect(() => {
    if (params.next) rememberDestination(next);
  }, [params.next, next]);
  useEffect(() => {
    if (code && signedOut) mutate({ code });
  }, [code, signedOut, mutate]);

  return (
    <Doorstep title="Sign in">
      {params.ended && (
        <Notice tone="info" role="status" title="Your session has ended">
          Sign in to go back to where you were. A dispute that you were writing is kept.
        </Notice>
      )}
      <Failure error={signIn.error ?? (providerError ? new Error(providerError) : null)} title="Not signed in" />
      <Loaded query={state}>
        {({ session, oidc }) => (
          <>
            {session && (
              <Stack gap="xs">
                <Text>
                  You are signed in as <Untrusted mono>{session.name}</Untrusted>.
                  {code && " This link would sign you in anew, perhaps as someone else."}
                </Text>
                {code && (
                  <Button loading={busy} onClick={() => mutate({ code })}>
                    Use the link
                  </Button>
                )}
                <Button component="a" href={next} variant="default">
                  Stay signed in
                </Button>
                <Divider label="or" mt="xs" />
              </Stack>
            )}
            {oidc && (
              <>
                <Button component="a" href={href("/v1/session/oidc", { next })}>
                  Sign in with&nbsp;<Untrusted>{oidc.label}</Untrusted>
                </Button>
                <Divider label="or" />
              </>
            )}
            <form
              onSubmit={(event) => {
                event.preventDefault();
                mutate({ key: key.trim() });
              }}
            >
              <Stack>
                <PasswordInput
                  label="API key"
                  autoComplete="current-password"
                  required
                  withAsterisk={false}
                  value={key}
                  onChange={(event) => setKey(event.currentTarget.value)}
                />
                <Button type="submit" variant={oidc || session ? "default" : "filled"} loading={busy}>
                  Sign in
                </Button>
              </Stack>
            </form>
            <Text size="xs" c="dimmed">
              The key is exchanged for a session, and is not kept in this browser. An operator makes one with{" "}
              <code>sentinel keys create</code>.
            </Text>
          </>
        )}
      </Loaded>
    </Doorstep>
  );
}
