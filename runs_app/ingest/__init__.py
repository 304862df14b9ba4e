"""Runs from outside: reports, traces and imported files."""
