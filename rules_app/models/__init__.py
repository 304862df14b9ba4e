from rules_app.models.corrections import Correction
from rules_app.models.inbox import Comment, Decision, Mark, Sample
from rules_app.models.proof import CheckResult, Example, Unchecked
from rules_app.models.receipts import Delivery, Receipt
from rules_app.models.relations import Repeat, RulePair, RuleReading
from rules_app.models.rules import Rule, RuleVersion
from rules_app.models.trials import Comparison, Preference, Suite, SuiteTask, Trial, TrialRun, TrialTask
from rules_app.patterns.models import (
    DATA_POINTS_NEEDED,
    Evidence,
    Examination,
    NearMiss,
    Pattern,
    ReflectionAsked,
)

__all__ = [
    "DATA_POINTS_NEEDED",
    "CheckResult",
    "Comment",
    "Comparison",
    "Correction",
    "Decision",
    "Delivery",
    "Evidence",
    "Examination",
    "Example",
    "Mark",
    "NearMiss",
    "Pattern",
    "Preference",
    "Receipt",
    "ReflectionAsked",
    "Repeat",
    "Rule",
    "RulePair",
    "RuleReading",
    "RuleVersion",
    "Sample",
    "Suite",
    "SuiteTask",
    "Trial",
    "TrialRun",
    "TrialTask",
    "Unchecked",
]
