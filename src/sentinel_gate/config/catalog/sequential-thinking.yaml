# The result repeats branch names from every conversation that shares the server, so it is not trusted.
title: Sequential Thinking (reference server)
npm: "@modelcontextprotocol/server-sequential-thinking"
version: "2026.8.31"
programs: [mcp-server-sequential-thinking]
images: ["mcp/sequentialthinking"]
tools:
  sequentialthinking: {effect: read, private: false}
