"use client";

import { MantineProvider } from "@mantine/core";
import { Notifications } from "@mantine/notifications";
import { QueryClientProvider } from "@tanstack/react-query";
import { Suspense, useState, type ReactNode } from "react";
import { createCache } from "@/api/cache";
import { theme, variables } from "./theme";

export function Providers({ children }: { children: ReactNode }) {
  const [cache] = useState(createCache);
  return (
    <MantineProvider theme={theme} cssVariablesResolver={variables} defaultColorScheme="auto">
      <QueryClientProvider client={cache}>
        <Suspense>{children}</Suspense>
        <Notifications position="top-center" limit={3} containerWidth={360} />
      </QueryClientProvider>
    </MantineProvider>
  );
}
