# The statements in a query decide its effect.
title: SQLite (reference server)
pypi: mcp-server-sqlite
version: "2025.4.25"
programs: [mcp-server-sqlite]
images: ["mcp/sqlite"]
tools:
  read_query: {effect: read, args: {query: sql}}
  list_tables: {effect: read}
  describe_table: {effect: read}
  write_query: {effect: write, args: {query: sql}, audience: self}
  create_table: {effect: write, args: {query: sql}, audience: self}
  append_insight: {effect: write, audience: self}
