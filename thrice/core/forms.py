"""The base classes and fields of all forms, which show a service's refusal like any other error."""

import json
from collections.abc import Callable, Iterator
from typing import Any, Self
from urllib.parse import parse_qsl, urlencode

from django import forms
from django.db import transaction
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse_lazy
from django.utils.html import escape

from thrice.core.errors import Forbidden, Invalid, Refusal, Stale
from thrice.core.fields import parse_tags
from thrice.core.text import MAX_VALUES, fingerprint, parse_json, shorten

SEEN = "seen"


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


class Form(forms.Form):
    refusal: Refusal | None = None
    # Field names by heading. Every section but the first is folded until it is needed.
    sections: dict[str, list[str]] = {}
    # The heading of a section to show open although it has no error.
    unfolded = ""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        for field in self.fields.values():
            if isinstance(field, forms.CharField):
                field.widget.attrs.setdefault("dir", "auto")

    @classmethod
    def of(cls, request: HttpRequest, instance: object = None, **initial: Any) -> Self:
        """The form for this request: bound on a POST, and otherwise filled from the instance."""
        stored = vars(instance) if instance is not None else {}
        current = {name: stored[name] for name in cls.base_fields if name in stored}
        posted = request.method == "POST"
        return cls(
            request.POST if posted else None, request.FILES if posted else None, initial=current | initial
        )

    def offer(self, field: str, choices: list[tuple[str, str]]) -> None:
        self.fields[field].choices = choices  # type: ignore[attr-defined]

    def by_section(self) -> Iterator[tuple[str, list[forms.BoundField], bool]]:
        """Each heading, its fields, and whether the section is shown open."""
        for heading, names in (self.sections or {"": list(self.fields)}).items():
            fields = [self[name] for name in names if name in self.fields and not self[name].is_hidden]
            yield heading, fields, heading == self.unfolded or any(field.errors for field in fields)

    def submit(self, save: Callable[[dict[str, Any]], HttpResponse]) -> HttpResponse | None:
        """Saves a valid form. Otherwise, or if the service refuses, it keeps what was typed and says why."""
        if not self.is_valid():
            return None
        try:
            with transaction.atomic():
                return save(self.cleaned_data)
        except Forbidden:
            raise
        except Refusal as refusal:
            self.refuse(refusal)
            return None

    def refuse(self, refusal: Refusal) -> None:
        self.refusal = refusal
        known = refusal.field in self.fields
        self.add_error(refusal.field if known else None, refusal.message if known else str(refusal))

    def rebase(self, field: str, version: int) -> None:
        """After a stale save has been shown with its diff, saving again replaces the newer version."""
        self.data = {**{name: self.data[name] for name in self.data}, field: version}

    def show(self, request: HttpRequest, template: str, **context: Any) -> HttpResponse:
        """An error that the template has no place for, such as a hidden field's, is put at the top."""
        status = self.refusal.status if self.refusal else Invalid.status if self.errors else 200
        context = {"form": self, **context}
        response = render(request, template, context, status=status)
        unplaced = [
            f"{self[name].label}: {error}" if name in self.fields else error
            for name, errors in self.errors.items()
            for error in errors
            if escape(error) not in response.text
        ]
        if not unplaced:
            return response
        return render(request, template, context | {"unplaced_errors": unplaced}, status=status)


class LongText(forms.CharField):
    def __init__(self, rows: int = 4, placeholder: str = "", **kwargs: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": rows, "placeholder": placeholder}), **kwargs)

    def to_python(self, value: Any) -> str:
        # Browsers send CRLF, which would make an untouched text differ from the stored one.
        return (super().to_python(value) or "").replace("\r\n", "\n")


class TagsField(forms.CharField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(
            required=False, widget=forms.TextInput({"placeholder": "linkedin, launch"}), **kwargs
        )

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        try:
            return parse_tags(super().clean(value))
        except Invalid as error:
            raise forms.ValidationError(error.message) from error


class JsonField(LongText):
    def __init__(self, rows: int = 2, **kwargs: Any) -> None:
        super().__init__(rows, required=False, **kwargs)
        self.widget.attrs |= {"class": "code", "dir": "ltr", "spellcheck": "false"}

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, str):
            return value
        return json.dumps(value, indent=2, ensure_ascii=False) if value else ""

    def bound_data(self, data: Any, initial: Any) -> Any:
        """Showing megabytes again in a refused form would take a hundred times their size."""
        return "" if len(data or "") > MAX_VALUES else super().bound_data(data, initial)

    def clean(self, value: Any) -> Any:
        try:
            return parse_json(super().clean(value) or "{}")
        except Invalid as error:
            raise forms.ValidationError(error.message) from error


def date_field(**kwargs: Any) -> forms.DateField:
    return forms.DateField(widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"), required=False, **kwargs)


class SettingsForm(Form):
    """A form for a record that has no versions, which never saves over someone's newer edit unasked.

    It carries a hash of each field's value from when the form was opened, to compare with the stored one.
    """

    @property
    def seen(self) -> str:
        if self.is_bound and not isinstance(self.refusal, Stale):
            return str(self.data.get(SEEN, ""))
        return urlencode({field.name: _hash(_stored(field)) for field in self})

    def submit(self, save: Callable[[dict[str, Any]], HttpResponse]) -> HttpResponse | None:
        seen = dict(parse_qsl(self.seen))
        changed = [
            field
            for field in self
            if field.name in seen
            and _hash(_stored(field)) not in (seen[field.name], _hash(_sent(field.data)))
        ]
        if not changed:
            return super().submit(save)
        self._refuse_stale(changed, seen)
        return None

    def _refuse_stale(self, changed: list[forms.BoundField], seen: dict[str, str]) -> None:
        """A field left as it was takes the newer value. One that both changed keeps what was typed."""
        contested = [field for field in changed if _hash(_sent(field.data)) != seen[field.name]]
        assert isinstance(self.data, QueryDict)
        self.data = data = self.data.copy()
        for field in changed:
            if field not in contested:
                data.setlist(field.name, _stored(field))
        names = ", ".join(f"“{field.label}”" for field in changed)
        self.refuse(Stale(f"Someone changed {names} while you were editing. Look it over, and save again."))
        for field in contested:
            theirs = shorten(", ".join(_stored(field)), 500)
            now = f"It is now “{theirs}”" if theirs else "It has been cleared"
            self.add_error(field.name, f"{now}. Saving again replaces that with yours.")


def _stored(field: forms.BoundField) -> list[str]:
    return _sent(field.field.prepare_value(field.initial))


def _sent(value: Any) -> list[str]:
    """As a browser would send it."""
    if isinstance(value, list):
        return sorted(map(str, value))
    if value is None or value is False or value == "":
        return []
    return ["on" if value is True else str(value).replace("\r\n", "\n").strip()]


def _hash(values: list[str]) -> str:
    return fingerprint(values)[:8]


class AgentInput(forms.TextInput):
    """Offers the known agents, and warns of a name that may be mistyped before the form is sent."""

    template_name = "forms/agent_input.html"

    def __init__(self, placeholder: str, *, autofocus: bool = False) -> None:
        asking = {"hx-get": reverse_lazy("agent-warning"), "hx-trigger": "input changed delay:600ms"}
        attrs = {"list": "agent-slugs", "placeholder": placeholder, "hx-target": "next .agent-warning"}
        super().__init__(attrs | asking | {"autofocus": autofocus})
