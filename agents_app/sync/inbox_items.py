"""What a sync leaves in the inbox: drafts of rules, and files that changed on both sides."""

from collections.abc import Mapping
from typing import Any

from django.db.models import F, QuerySet, Value

from agents_app.models import FileDraft, SyncedFile
from agents_app.sync import services
from rules_app.inbox.decisions import Trail
from rules_app.inbox.kinds import APPROVE, REJECT, Kind
from rules_app.models import Rule
from rules_app.rules import differences
from rules_app.rules import services as rules
from rules_app.rules.forms import DraftForm
from rules_app.rules.selectors import full_text_of, similar_rules
from thrice.core import audit
from thrice.core.changes import FieldChange, summary
from thrice.core.errors import Conflict, Stale
from thrice.core.roles import Actor, Right

# A draft that changes any other field is not approved from a list, which shows only its words.
_PLAIN = ("text", "category", "agent", "tags", "globs")


def _changes(record: FileDraft) -> list[FieldChange]:
    """From the rule that it edits, or else from a rule that has nothing but words and a scope."""
    before = record.replaces or Rule(**{name: getattr(record.draft, name) for name in (*_PLAIN, "heading")})
    return differences.compare(before.wording, record.proposed)


class DraftItems(Kind):
    """Approving an edit changes the rule, which keeps its id and record. `add` makes it a new rule."""

    name, label, plural = "draft", "From a file", "From files"
    template = "agents_app/sync/draft.html"
    searched = ("draft__text", "draft__heading", "draft__category")
    order = 3
    actions = (APPROVE, REJECT, "add")

    def waiting(self) -> QuerySet[Any]:
        return FileDraft.objects.filter(draft__status=Rule.Status.DRAFT).annotate(
            explains=Value(0), of_agent=F("draft__agent"), title=full_text_of("draft__")
        )

    def find(self, pk: int) -> Any:
        return FileDraft.objects.select_related("draft", "replaces").filter(pk=pk).first()

    def decide(self, actor: Actor, record: Any, action: str, values: Mapping[str, Any], trail: Trail) -> str:
        rule = trail.watch_rule(record.replaces_id) if record.replaces_id and action == APPROVE else None
        draft = trail.watch_rule(record.draft_id)
        if draft.status != Rule.Status.DRAFT:
            raise Conflict(f"{draft.reviewed_by} has already decided on this.")
        if action == REJECT:
            rules.retire_rule(actor, draft)
            return f"Rejected draft {draft.pk}."
        shown = values.get("versions") or [draft.version, record.base_version]
        if shown[0] != draft.version or (rule and shown[1:] != [rule.version]):
            raise Stale(
                "The rule has changed since this was drafted or shown. Open the item to compare them."
            )
        record.refresh_from_db()
        unlisted = [each for each in _changes(record) if each.field not in _PLAIN]
        if unlisted and not values.get("versions"):
            raise Conflict(f"Open draft {draft.pk} to decide on it, or send `versions`. {summary(unlisted)}")
        typed = {
            name: values[name] for name in (*DraftForm.base_fields, "share") if values.get(name) is not None
        }
        content = (record.proposed if rule else {}) | typed
        if rule is None:
            rules.activate_rule(actor, rules.edit_rule(actor, draft, None, **content))
            return f"Rule {draft.pk} is active."
        if rule.status != Rule.Status.ACTIVE:
            raise Conflict(f"Rule {rule.pk} is no longer active. Add this as a new rule, or reject it.")
        trail.watch(record, "applied")
        FileDraft.objects.filter(pk=record.pk).update(applied=True)
        rules.retire_rule(actor, draft)
        saved = rules.edit_rule(actor, rule, None, **content)
        return f"Rule {rule.pk} is saved as version {saved.version}."

    def context(self, record: Any) -> dict[str, Any]:
        draft, is_open = record.draft, record.draft.status == Rule.Status.DRAFT
        changes = _changes(record) if is_open and record.replaces else []
        held = differences.between(Rule(text=draft.text, heading=draft.heading, status=draft.status), draft)
        return {
            "edit": record,
            "draft": draft,
            "rule": record.replaces,
            "open": is_open,
            "similar": similar_rules(draft.text, draft.agent, but=record.replaces_id) if is_open else [],
            "changes": changes,
            "facts": [each for each in held if each.field not in {change.field for change in changes}],
            "initial": {
                name: value for name, value in record.proposed.items() if name in DraftForm.base_fields
            },
        }


class ConflictedFiles(Kind):
    """Approving keeps the file's text, and rejecting keeps Thrice's."""

    name, label, plural = "file", "File conflict", "File conflicts"
    template = "agents_app/sync/conflict.html"
    searched = ("path",)
    order = 3

    def waiting(self) -> QuerySet[Any]:
        found = SyncedFile.objects.exclude(conflict="").filter(keep="").only("path")
        return found.annotate(explains=Value(0), of_agent=Value(""), title=F("path"))

    def find(self, pk: int) -> Any:
        return SyncedFile.objects.select_related("folder").filter(pk=pk).first()

    def right(self, action: str) -> Right:
        return Right.ADMINISTER

    def decide(self, actor: Actor, record: Any, action: str, values: Mapping[str, Any], trail: Trail) -> str:
        trail.watch(record, "keep", too_late="The folder has been synced since. Both texts were kept.")
        record.refresh_from_db()
        if record.keep or not record.conflict:
            raise Conflict("This conflict has been settled already.")
        if values.get("versions") not in (None, "", record.stamps):
            raise Stale("One side has changed again since you opened this. Compare them again.")
        if action == APPROVE and not record.read_back:
            raise Conflict("This file is never read back, so only Thrice's text can be kept.")
        record.keep = SyncedFile.Side.FILE if action == APPROVE else SyncedFile.Side.THRICE
        record.save(update_fields=["keep"])
        audit.record(actor, "file.settled", record, folder=record.folder, keep=record.keep)
        services.request_sync(actor, record.folder)
        side = "the file" if action == APPROVE else "Thrice"
        return f"The next sync keeps {side}’s text for file {record.pk}."

    def context(self, record: Any) -> dict[str, Any]:
        return {"file": record, "open": bool(record.conflict and not record.keep), "initial": {}}
