"""The catalogue: declarations for popular MCP servers, in one YAML file for each server."""
