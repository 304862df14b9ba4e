"""Tables that the database keeps up to date with triggers: search indexes, counts and backlogs.

They hold nothing of their own, so no migration or backup has them. They are built whenever they are missing.
"""
