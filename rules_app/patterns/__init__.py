"""Lessons that recur: their evidence, how it is grouped and counted, and the decisions on them."""
