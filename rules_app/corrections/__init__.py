"""A note or an edit on a run: saving it, saying where it belongs, changing it and withdrawing it."""
