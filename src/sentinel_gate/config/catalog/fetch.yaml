# Pages count as public. If the server can reach internal sites, set `private: true` on the tool.
title: Fetch (reference server)
pypi: mcp-server-fetch
version: "2026.10.24"
programs: [mcp-server-fetch]
modules: [mcp_server_fetch]
images: ["mcp/fetch"]
tools:
  fetch: {effect: fetch, args: {url: "to:url", max_length: plain, start_index: plain, raw: plain}, private: false}
