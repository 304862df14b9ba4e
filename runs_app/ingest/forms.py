from typing import Any

from django import forms

from runs_app.ingest.files.columns import Choices, Role
from runs_app.ingest.files.detection import SUFFIXES
from runs_app.ingest.files.labels import Meaning
from thrice.core.forms import AgentInput, Form


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        return [forms.FileField.clean(self, file, initial) for file in data or [None]]


class UploadForm(Form):
    agent = forms.CharField(
        widget=AgentInput("support-bot", autofocus=True),
        help_text="The agent that these runs belong to. A new name needs no set-up.",
    )
    files = FilesField(  # type: ignore[assignment]
        allow_empty_file=True,
        widget=FilesInput({"accept": ",".join(SUFFIXES)}),
        help_text="Up to 256 MB each. Choose as many as you like: a coding agent’s side files are skipped.",
    )
    score_scale = forms.CharField(
        label="Scale of the scores",
        required=False,
        widget=forms.TextInput({"placeholder": "0-1"}),
        help_text="The lowest and the highest, such as 1-5 or 0-100. From halfway up, a run has succeeded.",
    )


class ColumnsForm(Form):
    """Beside these fields it has `role:TITLE` and `label:LABEL`, which are empty unless the person chose."""

    no_header = forms.BooleanField(label="The first row is a run, not a header", required=False)
    score_scale = forms.CharField(
        label="Scale of the numbers",
        required=False,
        widget=forms.TextInput({"placeholder": "1-5"}),
        help_text="The lowest and the highest. From halfway up, a run has succeeded.",
    )

    def choices(self) -> Choices:
        def chosen(prefix: str, kinds: list[Any]) -> dict[str, str]:
            sent = ((name, kind) for name, kind in self.data.items() if name.startswith(prefix))
            return {name.removeprefix(prefix): kind for name, kind in sent if kind in kinds}

        no_header = "no_header" in self.data
        # The columns have other names once the first row is read in the other way.
        is_stale = no_header != (self.data.get("had_no_header") == "1")
        columns = {} if is_stale else chosen("role:", list(Role))
        return Choices.of(
            {"columns": columns, "labels": chosen("label:", list(Meaning)), "no_header": no_header}
        )
