"""A judge outside a run: asked about a draft, back-tested on a sample, and compared with people."""
