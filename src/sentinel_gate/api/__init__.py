"""The routes for people and for the console."""
