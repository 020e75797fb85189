"""The door for the hooks of coding agents: the user's prompts, each call before it runs, and each result."""
