import { useQuery } from "@tanstack/react-query";
import { createContext, useContext } from "react";
import { SESSION } from "@/api/cache";
import { api, reply, setCsrfToken, type Schema } from "@/api/client";

export type Session = NonNullable<Schema["SessionState"]["session"]>;
export type Role = Session["roles"][number];

export function useSessionState() {
  return useQuery({
    queryKey: SESSION,
    queryFn: async () => {
      const state = await reply(api.GET("/v1/session"));
      setCsrfToken(state.session?.csrf_token);
      return state;
    },
    refetchOnWindowFocus: true,
    refetchInterval: (query) => query.state.status === "error" && 3000,
  });
}

/** Another request may find the session gone before the sign-out is answered. That is no session that ran out. */
export const signingOut = { current: false };

export async function signOut(): Promise<void> {
  signingOut.current = true;
  try {
    await reply(api.DELETE("/v1/session"));
  } catch (error) {
    signingOut.current = false;
    throw error;
  }
}

export const SessionContext = createContext<Session | null>(null);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("This component belongs inside the signed-in shell.");
  return session;
}

/** An admin may do what any role may. The server decides: this only hides what it would refuse. */
export function holds(session: Session, roles: readonly Role[]): boolean {
  return session.roles.some((role) => role === "admin" || roles.includes(role));
}

export function useMay(...roles: Role[]): boolean {
  return holds(useSession(), roles);
}

/** For what is about the whole deployment, which a role that is limited to some agents does not open. */
export function holdsForAll(session: Session, roles: readonly Role[]): boolean {
  return holds({ ...session, roles: session.roles.filter((role) => !(role in session.teams)) }, roles);
}

export function useMayForAll(...roles: Role[]): boolean {
  return holdsForAll(useSession(), roles);
}
