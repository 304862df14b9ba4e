"""Limits on what a tool may do, and the log of what it did."""
