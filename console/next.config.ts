import type { NextConfig } from "next";

const shared: NextConfig = {
  trailingSlash: true,
  outputFileTracingRoot: process.cwd(),
  // `npm run check` does both.
  eslint: { ignoreDuringBuilds: true },
  typescript: { ignoreBuildErrors: true },
  experimental: { optimizePackageImports: ["@mantine/core", "@mantine/hooks"] },
};

const server = process.env.SENTINEL_URL ?? "http://127.0.0.1:8700";

const development: NextConfig = {
  // Compression would hold back the live events.
  compress: false,
  skipTrailingSlashRedirect: true,
  rewrites: async () => [{ source: "/v1/:path*", destination: `${server}/v1/:path*` }],
};

// A fixed id keeps the names of unchanged files the same from one build to the next.
const release: NextConfig = { output: "export", generateBuildId: () => "console" };

export default { ...shared, ...(process.env.NODE_ENV === "development" ? development : release) };
