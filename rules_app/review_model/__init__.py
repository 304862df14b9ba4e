"""What a connected model does for reviewers in the background. All of it is a suggestion.

`lessons`, `vetoes`, `drafts`, `opinions` and `reflections` each offer one kind of question as `jobs.Job`s.
`assistant` is the worker's loop that asks them, and `selectors` says which model may read what.
"""
