"""A rule that is active for a share of tasks, and the comparison of the tasks with and without it."""
