"""A judge outside a run: asked about a draft at `/check`, and compared with people's verdicts."""
