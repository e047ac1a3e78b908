"""Turning events into labelled, weighted observations."""
