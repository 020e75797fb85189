"""What people do: approve calls, grant, clear flags and read timelines."""
