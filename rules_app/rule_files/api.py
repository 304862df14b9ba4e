import base64
import datetime
from typing import Any, Literal

from django.http import HttpResponse
from ninja import Field, Schema

from rules_app.inbox.schemas import InboxDecisionOut
from rules_app.rule_files import drafts, exports, previews, services
from rules_app.rule_files.formats import reader, writer
from thrice.core.agent_names import agent_warnings
from thrice.core.api import Body, Count, FieldChangeOut, Router
from thrice.core.errors import Invalid
from thrice.core.pages import Request
from thrice.core.redaction import masked, warnings_for
from thrice.core.roles import Right

router = Router()


class RuleFileIn(Body):
    content: str | None = None
    content_base64: str | None = None
    name: str | None = Field(None, max_length=200)
    agent: str | None = None
    status: Literal["active", "draft"] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    playbook: str | None = None
    dry_run: bool | None = None
    differing: previews.Action | None = Field(
        None, description="What to do with each rule that has a saved rule's words and other settings."
    )

    def data(self) -> bytes | str:
        if (self.content is None) == (self.content_base64 is None):
            raise Invalid("Send the file as either content or content_base64.")
        try:
            return self.content or base64.b64decode(
                "".join((self.content_base64 or "").split()), validate=True
            )
        except ValueError:
            raise Invalid("This is not base64.", "content_base64") from None


class RelationOut(Schema):
    rule_id: int | None
    line: int | None
    text: str
    reason: str


class NamesakeOut(Schema):
    rule_id: int = Field(alias="rule.pk")
    changes: list[FieldChangeOut]


class FoundRuleOut(Schema):
    id: int | None = Field(alias="rule_id")
    line: int = Field(alias="rule.line")
    text: str = Field(alias="rule.text")
    heading: str = Field(alias="rule.heading")
    category: str = Field(alias="rule.category")
    date: datetime.date | None = Field(alias="rule.date")
    globs: list[str] = Field(alias="rule.globs")
    action: previews.Action
    duplicate: RelationOut | None
    differs: NamesakeOut | None
    conflicts: list[RelationOut]
    similar: list[RelationOut]


class SkippedOut(Schema):
    line: int
    text: str
    reason: str


class RuleImportOut(Schema):
    rules: list[FoundRuleOut]
    skipped: list[SkippedOut]
    warnings: list[str]
    mostly_prose: bool
    imported: int
    updated: int
    playbook: str | None


@router.route("POST", "/rules/import", Right.CURATE, RuleImportOut)
def import_rules(request: Request, body: RuleFileIn) -> dict[str, Any]:
    found = reader.read(body.data(), body.name or "", body.dates or "")
    rows = previews.preview(found, body.agent or "")
    previews.choose(rows, body.differing)
    playbook = None
    if body.playbook and not body.dry_run:
        playbook = str(services.save_playbook(request.actor, body.playbook, found.text))
        found.warnings += warnings_for(masked(found.text))
    elif not body.dry_run:
        services.save_rules(request.actor, rows, body.name or "the API", body.status or "active")
    return vars(found) | {
        "rules": rows,
        "imported": sum(bool(row.rule_id) for row in services.having(rows, "add")),
        "updated": sum(bool(row.rule_id) for row in services.having(rows, "update")),
        "playbook": playbook,
    }


class DraftsIn(Body):
    ids: list[Count]


class ActivatedOut(Schema):
    decision: InboxDecisionOut
    activated: list[int]
    expired: list[int]
    refused: dict[int, str]


@router.route("POST", "/rules/activate", Right.CURATE, ActivatedOut)
def activate_drafts(request: Request, body: DraftsIn) -> drafts.Activated:
    """One decision, which can be undone. A rule that is no draft is passed over."""
    return drafts.activate(request.actor, dict.fromkeys(body.ids))


@router.route("GET", "/rules/export", Right.READ_RULES, str, per_agent=True)
def export_rules(request: Request, format: str = writer.LEARNED_RULES.name, agent: str = "") -> HttpResponse:
    """The file itself, in the format's own content type.

    `Thrice-Warning` names a mistyped agent, and the rules that are left out while in a rollout.
    """
    to = writer.named(format)
    text = writer.write(exports.exported(request.actor.agent_filter(agent)), to)
    warnings = agent_warnings(agent) if request.actor.may(Right.READ) else []
    warnings += exports.left_out(request.actor.agent_filter(agent))
    headers = {"Thrice-Warning": " ".join(warnings)} if warnings else {}
    return HttpResponse(text, content_type=f"{to.content_type}; charset=utf-8", headers=headers)
