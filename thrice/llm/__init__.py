"""Model providers and their clients, rate limits and spending. `calls` is the way in."""
