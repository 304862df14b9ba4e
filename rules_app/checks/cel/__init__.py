"""Runs CEL through cel-expr-python, within bounds. No database here.

The library parses, checks and evaluates. Its only limit is 10,000 turns of all loops together, and within
that a short expression can take minutes and gigabytes. So `rewriting` has every step that can be costly ask
`meter` first, and `reads` keeps from the library the data that an expression never looks at.
"""
