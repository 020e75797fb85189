# Each query goes to a third party.
title: Brave Search (reference server)
npm: "@modelcontextprotocol/server-brave-search"
version: "0.6.2"
programs: [mcp-server-brave-search]
tools:
  brave_web_search: {effect: fetch, args: {count: plain, offset: plain}, private: false}
  brave_local_search: {effect: fetch, args: {count: plain}, private: false}
