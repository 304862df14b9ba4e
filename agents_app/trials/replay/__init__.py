"""Asks a model for one step of each of an agent's recorded conversations, with and without a rule."""
