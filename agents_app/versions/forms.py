from collections.abc import Callable
from typing import Any, Self

from django import forms
from django.http import HttpRequest, HttpResponse

from agents_app.models import VersionedText
from thrice.core.errors import Stale
from thrice.core.forms import Form
from thrice.core.pages import done


class AgentsField(forms.MultipleChoiceField):
    """A box to tick for each agent."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, widget=forms.CheckboxSelectMultiple, **kwargs)

    def valid_value(self, value: str) -> bool:
        # A stale editor may send a slug that is not offered any more. The service checks each one.
        return True

    def to_python(self, value: Any) -> list[str]:
        return sorted(super().to_python(value) or [])


class VersionForm(Form):
    """The editor of a versioned text. It carries the number of the version that it was opened on."""

    version = forms.IntegerField(widget=forms.HiddenInput, min_value=0)

    edited: VersionedText
    # After a stale save: what others have changed, and what saving again would change.
    theirs: dict[str, Any] | None = None
    yours: dict[str, Any] | None = None

    @classmethod
    def editing(cls, request: HttpRequest, text: VersionedText, **initial: Any) -> Self:
        form = cls.of(request, **{"version": text.version} | text.content | initial)
        form.edited = text
        if text.pk:
            form.fields.pop("slug", None)
        return form

    def save(
        self, request: HttpRequest, write: Callable[..., VersionedText], then: Any = None
    ) -> HttpResponse | None:
        """Calls `write` with the fields and `base_version`, and redirects to `then` or else to the text."""

        def save(values: dict[str, Any]) -> HttpResponse:
            saved = write(base_version=values["version"], **self._sent())
            return done(request, f"{saved.display_name} is saved as version {saved.version}.", then or saved)

        response = self.submit(save)
        if self.edited.pk and isinstance(self.refusal, Stale):
            self._catch_up()
        return response

    def _sent(self) -> dict[str, Any]:
        """A setting that the request leaves out is not a request to clear it."""
        omitted = [
            name
            for name, field in self.fields.items()
            if name in self.edited.settings and field.widget.value_omitted_from_data(self.data, {}, name)
        ]
        return {name: value for name, value in self.cleaned_data.items() if name not in ("version", *omitted)}

    def _catch_up(self) -> None:
        """Moves the form to the latest version. What the person left alone takes that version's value."""
        text = self.edited
        text.refresh_from_db()
        base, latest = text.content_at(self.cleaned_data["version"]), text.content
        typed = {
            name: value
            for name, value in self._sent().items()
            if name not in base or self._as_edited(name, value) != self._as_edited(name, base[name])
        }
        self.theirs, self.yours = text.compare(base, latest), text.compare(latest, typed)
        self.data = latest | typed | {"version": text.version}

    def _as_edited(self, name: str, value: Any) -> Any:
        """A value as it comes back from the editor untouched, which may change its line ends."""
        field = self.fields[name]
        return field.to_python(field.prepare_value(value))
