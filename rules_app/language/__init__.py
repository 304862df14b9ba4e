"""What notes and rules mean, as plain functions with no database.

Start with `pairs`, which says whether two rules conflict or repeat each other, and `drafts`, which finds the
instruction in a note. `particulars` finds a task's names and numbers, and `rewording` keeps them out of
drafts. `encoders` turns texts into vectors. The other modules are their steps and word lists.
Only workers load `encoders`, `embedding_models` and the classifier in `identification`, which need numpy.
"""
