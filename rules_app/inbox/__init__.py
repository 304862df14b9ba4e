"""The one queue of everything that needs a person.

Items are not stored. Each feature registers a `kinds.Kind` that says which of its records wait, and how to
decide on one. `selectors` merges them into the queue, `services` acts on them, `decisions` records what that
changed, and `undo` takes it back.
"""
