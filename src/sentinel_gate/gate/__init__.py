"""Puts the gate together."""
