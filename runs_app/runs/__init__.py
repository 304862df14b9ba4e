"""Runs, their attempts, steps and reflections, and people's verdicts on them."""
