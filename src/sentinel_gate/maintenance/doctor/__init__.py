"""Finds what is missing from a deployment, and says how to mend it. It changes nothing."""
