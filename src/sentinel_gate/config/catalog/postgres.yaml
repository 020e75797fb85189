# The server opens a read-only transaction, but a query can end that transaction. So the statements decide the effect.
title: PostgreSQL (reference server)
npm: "@modelcontextprotocol/server-postgres"
version: "0.6.2"
programs: [mcp-server-postgres]
tools:
  query: {effect: read, args: {sql: sql}, audience: self}
