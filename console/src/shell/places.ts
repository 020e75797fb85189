import { Bot, ChartColumn, Inbox, MessagesSquare, Scale, ScrollText, Settings, type LucideIcon } from "lucide-react";
import { holds, type Role, type Session } from "@/session/session";

export interface Place {
  path: `/${string}/`;
  label: string;
  icon: LucideIcon;
  roles: Role[];
}

export const PLACES: Place[] = [
  { path: "/approvals/", label: "Approvals", icon: Inbox, roles: ["approver"] },
  { path: "/overview/", label: "Overview", icon: ChartColumn, roles: ["approver", "auditor"] },
  { path: "/conversations/", label: "Conversations", icon: MessagesSquare, roles: ["approver", "auditor"] },
  { path: "/audit/", label: "Audit", icon: ScrollText, roles: ["auditor"] },
  { path: "/policy/", label: "Policy", icon: Scale, roles: ["approver", "auditor"] },
  { path: "/agents/", label: "Agents", icon: Bot, roles: ["approver", "auditor", "publisher"] },
  { path: "/settings/", label: "Settings", icon: Settings, roles: ["auditor", "publisher"] },
];

export const placesFor = (session: Session) => PLACES.filter((place) => holds(session, place.roles));

/** Where to go after signing in: `next` comes from the address, so only one of the console's own pages will do. */
export function safeNext(next: string | undefined): string {
  return next && PLACES.some(({ path }) => next === path || next.startsWith(`${path}?`)) ? next : "/";
}
