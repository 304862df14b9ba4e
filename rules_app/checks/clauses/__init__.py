"""A condition as plain data, written as CEL, read back from CEL, and said in a sentence. No database here.

Only the CEL is stored. `from_cel` gives None for whatever is not exactly of these forms.
"""

from rules_app.checks.clauses.nodes import Agreed, Clause, Compare, Earlier, Field, Group, Not, Pick, Step
from rules_app.checks.clauses.reader import from_cel
from rules_app.checks.clauses.wording import described, sentence
from rules_app.checks.clauses.writer import to_cel

__all__ = [
    "Agreed",
    "Clause",
    "Compare",
    "Earlier",
    "Field",
    "Group",
    "Not",
    "Pick",
    "Step",
    "described",
    "from_cel",
    "sentence",
    "to_cel",
]
