# Each question goes to a third party.
title: Context7
npm: "@upstash/context7-mcp"
version: "4.1.1"
programs: [context7-mcp]
images: ["mcp/context7"]
urls: ["https://mcp.context7.com/mcp"]
tools:
  resolve-library-id: {effect: fetch, private: false}
  query-docs: {effect: fetch, private: false}
