"""Connections to MCP servers, and the pins on their tools."""
