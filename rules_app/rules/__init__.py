"""Rules: their versions, examples, history, conflicts and pruning."""
