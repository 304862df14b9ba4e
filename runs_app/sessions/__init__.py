"""The runs that are turns of one conversation. A session has no table: it is an agent and an id."""
