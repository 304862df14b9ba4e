"""Erases a run for good, with what was copied or quoted from it."""
