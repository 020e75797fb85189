"""The `shell` role: reads a command line into the steps that the rules decide."""
