"""A form for a record that has no versions, which does not save over someone else's newer edit unasked."""

from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl, urlencode

from django import forms
from django.http import HttpResponse, QueryDict

from thrice.core.errors import Stale
from thrice.core.forms import Form
from thrice.core.text import fingerprint, shorten

SEEN = "seen"


class SettingsForm(Form):
    """It carries a stamp of each field as it was when the form was opened."""

    @property
    def seen(self) -> str:
        if self.is_bound and not isinstance(self.refusal, Stale):
            return str(self.data.get(SEEN, ""))
        return urlencode({field.name: _stamp(_stored(field)) for field in self})

    def submit(self, save: Callable[[dict[str, Any]], HttpResponse]) -> HttpResponse | None:
        seen = dict(parse_qsl(self.seen))
        overtaken = [
            field
            for field in self
            if field.name in seen
            and _stamp(_stored(field)) not in (seen[field.name], _stamp(_sent(field.data)))
        ]
        if not overtaken:
            return super().submit(save)
        self._catch_up(overtaken, seen)
        return None

    def _catch_up(self, overtaken: list[forms.BoundField], seen: dict[str, str]) -> None:
        """A field left as it was takes the newer value. One that both changed keeps what was typed."""
        contested = [field for field in overtaken if _stamp(_sent(field.data)) != seen[field.name]]
        assert isinstance(self.data, QueryDict)
        self.data = data = self.data.copy()
        for field in overtaken:
            if field not in contested:
                data.setlist(field.name, _stored(field))
        names = ", ".join(f"“{field.label}”" for field in overtaken)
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


def _stamp(values: list[str]) -> str:
    return fingerprint(values)[:8]
