"""Looking after a deployment: rotating keys, backup and restore, and finding out what is wrong."""
