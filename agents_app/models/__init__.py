"""Gathers the features' models. Code outside a `models` module imports them from here."""

from agents_app.agents.models import Agent
from agents_app.approvals.models import Hold
from agents_app.batches.models import Batch, Resumption
from agents_app.executor.models import Effect, Execution
from agents_app.external.models import Handout
from agents_app.heartbeat.models import Checklist, ChecklistVersion, Incident, Report
from agents_app.memory.models import (
    Document,
    DocumentVersion,
    Forgotten,
    MemoryEntry,
    MemoryEntryVersion,
    Night,
    Note,
)
from agents_app.notifications.models import Announcement, Channel, Notification, OutboxMessage, Told
from agents_app.panels.models import (
    DecisionOutcome,
    Experience,
    Panel,
    PanelDecision,
    PanelEvaluator,
    Protocol,
    Round,
    Seat,
    TrustChange,
    Turn,
)
from agents_app.pipelines.models import UNDER_WAY, Pipeline, PipelineRun, StageRun
from agents_app.playbooks.models import MAX_PLAYBOOK_BYTES, Playbook, PlaybookProposal, PlaybookVersion
from agents_app.schedules.models import Firing, Schedule
from agents_app.sync.models import FileDraft, Folder, SyncedFile
from agents_app.tools.limits.models import Action, Limit
from agents_app.tools.models import LIMIT_FIELDS, Endpoint, McpServer, Tool
from agents_app.versions.models import Version, VersionedText
