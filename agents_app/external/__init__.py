"""Agents that run elsewhere: their context and its receipt, their drafts and their reports."""
