"""Rules, and keeping the rule set in good order.

services     every change to a rule, each of which makes a new version
history      the rule set on a past day, and rolling back to it
examples     the corrected outputs that a rule keeps
scopes       whether a rule fits a run, and how two rules' scopes relate (no database)
relations    whether two rules conflict or are duplicates (no database)
comparisons  the worker's job that stores such pairs, and matches new corrections to rules as repeats
conflicts    listing and settling the pairs that conflict
repeats      why a mistake recurred in spite of a rule, and the remedy
pruning      rules that may have had their day, and why
inbox_items  conflicts and prune candidates as items of the inbox
"""
