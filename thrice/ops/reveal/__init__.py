"""Shows an admin the secrets that are masked in a run, a rule or another text."""
