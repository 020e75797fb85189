"""What can be learned of an MCP server from outside: its entry in a client's file, and what its tools seem to do."""
