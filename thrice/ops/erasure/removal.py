"""Takes matches out of rows in place, and keeps true whatever depends on those rows."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import Model

from agents_app.models import DocumentVersion, Experience, VersionedText
from agents_app.panels import experiences
from agents_app.versions import services as versions
from rules_app.models import CONTENT_FIELDS, Evidence, Pattern, Rule
from rules_app.patterns import services as patterns
from rules_app.rules import services as rules
from thrice.core.errors import Conflict, Invalid
from thrice.core.roles import Actor
from thrice.ops.erasure import columns
from thrice.ops.erasure.terms import Match


class Removal:
    """One removal, inside the caller's transaction. Call `finish` after the last row."""

    def __init__(self, actor: Actor, eraser: columns.Eraser) -> None:
        self._actor, self._eraser = actor, eraser
        self.changed: dict[type[Model], list[Any]] = defaultdict(list)

    def clean(self, model: type[Model], pk: Any, chosen: Callable[[Match], bool]) -> None:
        row = columns.locked(model, pk)
        if not (row and (changes := self._eraser.changes(row, chosen))):
            return
        stored = model._base_manager.filter(pk=pk)
        try:
            with transaction.atomic():
                if model is Rule:
                    content = {name: value for name, value in changes.items() if name in CONTENT_FIELDS}
                    rules.edit_rule(self._actor, Rule(pk=pk), None, **content)
                stored.update(**changes)
        except (IntegrityError, Invalid) as error:
            problem = error.message if isinstance(error, Invalid) else "It would be the same as another."
            name = f"{model._meta.verbose_name} {pk}"
            raise Conflict(f"Nothing was removed, because {name} cannot do without it. {problem}") from error
        self.changed[model].append(pk)

    def finish(self) -> None:
        for model, ids in self.changed.items():
            if issubclass(model, VersionedText):
                for pk in ids:
                    add_version(self._actor, versions.locked(model, pk))
        experiences.texts_changed(self.changed.get(Experience, []))
        patterns.texts_changed(*(self.changed.get(model, []) for model in (Evidence, Pattern, Rule)))


def add_version(actor: Actor, text: VersionedText) -> None:
    """An edit that was begun earlier is then refused as stale, and cannot bring the words back."""
    latest = text.versions.get(number=text.version)
    # A model's text does not become a person's because a person took words out of it.
    origin = {"by_person": latest.by_person} if isinstance(latest, DocumentVersion) else {}
    versions.add_version(actor, text, **origin)
