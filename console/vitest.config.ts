import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

export default defineConfig({
  esbuild: { jsx: "automatic" },
  resolve: { alias: { "@": fileURLToPath(new URL("src", import.meta.url)) } },
  test: {
    environment: "jsdom",
    setupFiles: ["src/testing/setup.ts"],
    // One worker that loads the libraries once is several times faster than one for each file.
    pool: "threads",
    poolOptions: { threads: { singleThread: true } },
    isolate: false,
    testTimeout: 60_000,
  },
});
