"""The servers behind the gate: MCP servers, reached through the official SDK, and HTTP tools."""
