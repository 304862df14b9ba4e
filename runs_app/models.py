"""Gathers the features' models. Code outside a `models` module imports them from here."""

from runs_app.failures.models import Sign, SignCount
from runs_app.feedback.models import UNGROUPED_COMMENTS, Feedback
from runs_app.images.models import Attachment, Image
from runs_app.ingest.models import Trace, Upload, UploadPiece
from runs_app.outcomes.models import Metric, Outcome, OutcomeImport
from runs_app.runs.models import (
    JUDGED,
    OUTSIDE,
    OWN_WORK,
    PANEL_TAG,
    PASSING,
    REVIEWABLE,
    UNFINISHED,
    UNGROUPED_RUNS,
    UNLISTED,
    Attempt,
    Reflection,
    Run,
    Status,
    Step,
    Toolset,
)
from runs_app.runs.records import MAX_STEPS
