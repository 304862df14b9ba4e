import re
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header

from rules_app.inbox.views import announce
from rules_app.models import Rule
from rules_app.rule_files import drafts, exports, previews, services
from rules_app.rule_files.formats import writer
from rules_app.rule_files.forms import ImportForm
from thrice.core import dates
from thrice.core.agent_names import agent_warnings, known_agents
from thrice.core.errors import Forbidden, Invalid, Refusal
from thrice.core.middleware import allow_fields
from thrice.core.pages import Request, action, came_from, done, form_page, once, page
from thrice.core.roles import Right
from thrice.core.text import estimate_tokens

_SHOWN_RULES, _SHOWN_CHARACTERS = 100, 20_000


@allow_fields(previews.MOST_RULES + 100)
@form_page(Right.CURATE, keyed=False)
def import_form(request: Request) -> HttpResponseBase:
    form = ImportForm.of(request, agent=request.GET.get("agent", ""))
    if form.is_valid():
        try:
            return _preview_or_save(request, form)
        except Forbidden:
            raise
        except Refusal as refusal:
            form.refuse(refusal)
    return form.show(request, "rules_app/rule_files/import.html", agents=known_agents())


def _preview_or_save(request: Request, form: ImportForm) -> HttpResponseBase:
    """The preview carries the text in a hidden field, so each of its buttons posts the whole file again."""
    values = form.cleaned_data
    order = request.POST["reorder"] if request.POST.get("reorder") in dates.ORDERS else values["dates"]
    found, name = form.read(order)
    rows = previews.preview(found, values["agent"])
    new = [row for row in rows if not (row.duplicate or row.differs)]
    overtaken = _take_choices(request, rows) if "previewed" in request.POST else ""
    previews.choose(rows, "update" if "update_all" in request.POST else None)
    if overtaken:
        form.refuse(Refusal(overtaken))
    elif saving := request.POST.get("save"):
        try:
            with transaction.atomic():
                return once(request, lambda: _save(request, saving, rows, found.text, name, values["slug"]))
        except Forbidden:
            raise
        except Refusal as refusal:
            form.refuse(Refusal(refusal.message))
    context = {
        "found": found,
        "unseen_agent": "".join(agent_warnings(values["agent"])),
        "rows": [(at, row) for at, row in enumerate(rows) if not row.differs],
        "differing": [(at, row) for at, row in enumerate(rows) if row.differs],
        "all_ticked": all(row.action == "add" for row in rows if row.can_be_saved and not row.differs),
        "new": len(new),
        "duplicates": sum(bool(row.duplicate) for row in rows),
        "conflicts": sum(bool(row.conflicts) for row in rows),
        "tokens": sum(
            map(estimate_tokens, [*(row.rule.text for row in new), *{row.rule.heading for row in new}])
        ),
        "kept": {"text": found.text, "name": name, "agent": values["agent"], "dates": order},
        "slug": values["slug"] or services.playbook_slug(found, name),
    }
    return form.show(request, "rules_app/rule_files/preview.html", **context)


def _take_choices(request: Request, rows: list[previews.Row]) -> str:
    """Sets each row's action. If a saved rule is no longer as the preview showed it, says so."""
    ticked, overtaken = set(request.POST.getlist("rows")), ""
    for at, row in enumerate(rows):
        choice, _, stamp = request.POST.get(f"choice-{at}", "").partition(" ")
        other, wanted = row.differs, str(at) in ticked or choice == "add"
        row.action = "add" if wanted and row.can_be_saved else "skip"
        if choice == "update" and other and other.can_be_updated and other.stamp == stamp:
            row.action = "update"
        elif (choice == "update" and row.can_be_saved) or (other and str(at) in ticked):
            overtaken = f"The saved rules changed after the preview. Look at line {row.rule.line} again."
    return overtaken


def _save(request: Request, how: str, rows: list[previews.Row], text: str, name: str, slug: str) -> Any:
    if how == "playbook":
        playbook = services.save_playbook(request.actor, slug, text)
        return done(request, f"Saved {name} as a playbook. Add it to an agent for it to be read.", playbook)
    if all(row.action == "skip" for row in rows):
        raise Invalid("Tick at least one rule that is not here yet.")
    status = Rule.Status.DRAFT if how == "draft" else Rule.Status.ACTIVE
    messages.success(request, services.save_rules(request.actor, rows, name, status))
    return redirect(f"{reverse('rules')}?status={status}")


@action(Right.CURATE)
def activate_drafts(request: Request) -> HttpResponse:
    """Each tick is a draft's id and version. With `all`, the list's filters say which drafts are meant."""
    if "all" in request.POST:
        filters = {name: request.POST.get(name, "") for name in ("agent", "tag", "q")}
        seen = request.POST.get("seen", "")
        shown = drafts.matching(int(seen) if re.fullmatch(r"\d{1,18}", seen) else 0, **filters)
    else:
        ticks = (re.fullmatch(r"(\d{1,18}):(\d{1,9})", tick) for tick in request.POST.getlist("drafts"))
        shown = {int(tick[1]): int(tick[2]) for tick in ticks if tick}
    if not shown:
        raise Invalid("Tick the drafts to activate.")
    outcome = drafts.activate(request.actor, shown)
    announce(request, outcome.decision)
    if outcome.refused:
        messages.warning(request, drafts.reasons(outcome.refused))
    return redirect(came_from(request))


def _format(request: Request) -> writer.Format:
    return writer.named(request.GET.get("format") or writer.LEARNED_RULES.name)


@page(Right.READ)
def export_page(request: Request) -> HttpResponse:
    to, (found, count) = _format(request), exports.preview(request.GET.get("agent", ""), _SHOWN_RULES)
    # The header is that of the whole file, and not only of the rules that are shown.
    globs = exports.globs_in_force(request.GET.get("agent", "")) if to.tool and count > len(found) else None
    text = writer.write(found, to, globs)
    context = {
        "formats": writer.FORMATS,
        "format": to,
        "count": count,
        "shown": text[:_SHOWN_CHARACTERS],
        "cut": count > len(found) or len(text) > _SHOWN_CHARACTERS,
        "agents": known_agents(),
        "warnings": [*agent_warnings(agent := request.GET.get("agent", "")), *exports.left_out(agent)],
    }
    return render(request, "rules_app/rule_files/export.html", context)


@page(Right.READ)
def download(request: Request) -> HttpResponse:
    to = _format(request)
    return HttpResponse(
        writer.as_file(exports.exported(request.GET.get("agent", "")), to),
        content_type=f"{to.content_type}; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, to.file_name)},
    )
