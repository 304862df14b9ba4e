"""The page on which a person reads a run: its marked steps, its expected calls, and another run beside it."""
