"""People and tokens, and how each of them signs in."""
