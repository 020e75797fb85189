"""What a model is told and what an agent runs: skills, hooks, instruction files and MCP descriptions."""
