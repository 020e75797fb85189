"use client";

import { useRouter } from "next/navigation";
import { useEffect } from "react";
import { useSession } from "@/session/session";
import { placesFor } from "@/shell/places";
import { Loading } from "@/ui/states";

export default function Home() {
  const router = useRouter();
  const first = placesFor(useSession())[0]?.path ?? "/agents/";
  useEffect(() => router.replace(first), [router, first]);
  return <Loading />;
}
