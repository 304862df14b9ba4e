"""Rerunning many runs at once, and resuming what an outage stopped."""
