"""What each of an agent’s tools takes and returns, as its recorded calls show."""
