"use client";

import { useParams } from "@/ui/address";
import { ConversationList } from "./ConversationList";
import { Timeline } from "./Timeline";

export function ConversationsPage() {
  const { id } = useParams();
  return id ? <Timeline key={id} id={id} /> : <ConversationList />;
}
