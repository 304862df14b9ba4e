"""Building a condition by picking: its rows, what each can offer, and the step that it is built beside."""
