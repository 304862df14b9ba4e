"""Conditions that the review model drafts, for a rule or for each instruction of a playbook.

`jobs` asks it, with `prompt`. A reply must pass `replies`, which needs no database, and then `vetting`.
"""
