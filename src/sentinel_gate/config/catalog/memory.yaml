# The graph is a local file. A model wrote what it holds, so nothing that is read from it is trusted.
title: Memory (reference server)
npm: "@modelcontextprotocol/server-memory"
version: "2026.8.31"
programs: [mcp-server-memory]
images: ["mcp/memory"]
tools:
  read_graph: {effect: read}
  search_nodes: {effect: read}
  open_nodes: {effect: read}
  create_entities: {effect: write, audience: self}
  create_relations: {effect: write, audience: self}
  add_observations: {effect: write, audience: self}
  delete_entities: {effect: critical, args: {"entityNames.*": "to:entity"}, audience: self}
  delete_observations: {effect: critical, args: {"deletions.*.entityName": "to:entity"}, audience: self}
  delete_relations:
    effect: critical
    args: {"relations.*.from": "to:entity", "relations.*.to": "to:entity"}
    audience: self
