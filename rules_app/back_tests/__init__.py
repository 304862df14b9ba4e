"""What a check would have made of stored runs: the failures that it catches and the successes it disturbs."""
