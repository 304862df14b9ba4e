"""Failures that have one cause, as one item of the inbox."""
