"""Tables that are derived from others and follow them through triggers: search indexes and counts.

The triggers are plain SQL, so any program may write to the source tables. A derived table holds nothing of
its own. No migration or backup has it, and it is built whenever it is missing or its definition has changed.
"""
