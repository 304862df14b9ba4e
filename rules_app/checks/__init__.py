"""Checks: how a rule is shown to be obeyed. `kinds` says what can be checked, `evaluation` applies it."""
