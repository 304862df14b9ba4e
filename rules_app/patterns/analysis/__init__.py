"""Finds the tags whose outcomes stand out, and proposes them as patterns."""
