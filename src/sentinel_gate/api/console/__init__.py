"""The routes that the web console adds to the API, and what they keep running."""
