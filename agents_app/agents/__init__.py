"""Agents: their set-up, their pauses, and the context that they read."""
