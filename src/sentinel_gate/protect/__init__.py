"""The developer's side of protecting a coding agent: the hook command, and what sets it up.

The small client distribution includes this package, so it imports nothing of the server's.
"""
