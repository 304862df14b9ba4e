"""Gathers the features' models. Code outside a `models` module imports them from here."""

from rules_app.back_tests.models import BackTest
from rules_app.causes.models import Remedy
from rules_app.checks.models import Backfill, CheckResult, Unchecked
from rules_app.condition_drafts.models import ConditionDraft
from rules_app.corrections.models import Correction
from rules_app.delivery.models import Delivery, Receipt
from rules_app.inbox.groups.models import FailureGroup, GroupedFailure
from rules_app.inbox.models import AboutItem, Comment, Decision, Mark, Sample
from rules_app.judges.models import JudgedRun, Judgement, JudgeTest
from rules_app.patterns.analysis.models import Analysis, TagProposal, TagResult
from rules_app.patterns.models import (
    CONFIDENCE_NEEDED,
    DATA_POINTS_NEEDED,
    STANDING_NOTES,
    Evidence,
    Examination,
    NearMiss,
    Pattern,
    ReflectionAsked,
)
from rules_app.review_model.models import ReviewChoice
from rules_app.rollouts.models import Assignment, Rollout
from rules_app.rules.models import (
    CONTENT_FIELDS,
    DEFAULT_CATEGORY,
    MAX_RULE_LENGTH,
    UNCHECKED,
    Example,
    Repeat,
    Rule,
    RuleContent,
    RulePair,
    RuleReading,
    RuleVersion,
)
from rules_app.trials.models import (
    ENFORCED,
    WITH,
    WITHOUT,
    Comparison,
    Preference,
    Suite,
    SuiteTask,
    TaskContent,
    Trial,
    TrialRun,
    TrialTask,
)
