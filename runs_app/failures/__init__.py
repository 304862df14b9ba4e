"""What went wrong in a run, and what an agent's runs have in common when they fail."""
