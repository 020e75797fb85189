"""Intake, the enforcement point and the executors."""
