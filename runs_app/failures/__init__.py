"""What went wrong in a run, as far as it can be told without a database."""
