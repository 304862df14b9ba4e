"""The pipeline editor: one form for the pipeline, and one for each stage."""

from dataclasses import asdict
from typing import Any

from django import forms
from django.http import QueryDict

from agents_app.models import Agent, Panel, Playbook
from agents_app.pipelines import verification
from agents_app.pipelines.stages import MAX_NAME, MAX_STAGES, Stage
from thrice.core.errors import Refusal
from thrice.core.forms import Form, LongText, TagsField

# One stage's values, as the form shows them.
Typed = dict[str, Any]


class StartForm(Form):
    task = LongText(rows=3, required=False, help_text="{date} and {time} become the present ones.")
    task_key = forms.CharField(
        required=False, help_text="Runs with the same key count as one task. Empty for a hash of the task."
    )
    user = forms.CharField(
        required=False, max_length=200, help_text="Your own id for the person that the run is for."
    )
    tags = TagsField(help_text="Every stage gets these beside its own.")


class StageForm(Form):
    use_required_attribute = False

    name = forms.CharField(max_length=MAX_NAME, widget=forms.TextInput({"placeholder": "draft"}))
    worker = forms.ChoiceField(label="Done by")
    playbook = forms.ChoiceField(required=False, label="Extra playbook")
    tags = TagsField()
    instructions = LongText(
        rows=2, required=False, help_text="It also reads the run's task and every earlier stage's output."
    )
    options = LongText(rows=2, required=False, help_text="One a line. Leave empty for an open question.")
    gate = forms.BooleanField(required=False, label="A reviewer approves the output before it goes on")
    verify_with = forms.ChoiceField(required=False, label="Verify with")
    verify_arguments = LongText(
        rows=2,
        placeholder="id = {publish.id}",
        required=False,
        label="Arguments",
        help_text="One a line, as name = value. {draft} is that stage's output, and {publish.id} a field of "
        "what its tool was sent or answered.",
    )
    verify_contains = forms.CharField(
        required=False,
        label="The answer must contain",
        help_text='If empty, any answer will do that is not an error, empty or like {"found": false}.',
    )

    def clean_verify_arguments(self) -> dict[str, str]:
        given: dict[str, str] = {}
        for line in _lines(self.cleaned_data["verify_arguments"]):
            name, equals, value = (part.strip() for part in line.partition("="))
            if not (name and equals) or name in given:
                raise forms.ValidationError(f"Write each argument once, as name = value. This is not: {line}")
            given[name] = value
        return given

    def stage(self) -> Typed:
        """Fields that the page hides, since they do not apply, are left out."""
        values = dict(self.cleaned_data)
        kind, _, slug = values.pop("worker").partition(":")
        values |= {kind: slug, "options": _lines(values["options"])}
        del values["playbook" if kind == "panel" else "options"]
        if not values["verify_with"]:
            del values["verify_arguments"], values["verify_contains"]
        return values


class PipelineForm(Form):
    slug = forms.CharField(label="Name", widget=forms.TextInput({"placeholder": "daily-post"}))
    task = LongText(rows=2, required=False, label="Usual task", help_text="For a run started without one.")
    base_version = forms.IntegerField(widget=forms.HiddenInput, required=False)
    stages: list[StageForm]

    def set_stages(self, typed: list[Typed]) -> None:
        choices = _choices()
        self.stages = []
        for position, values in enumerate(typed):
            form = StageForm(self.data if self.is_bound else None, initial=values, prefix=str(position))
            for name, offered in choices.items():
                # A tool that has gone stays chosen, so that saving says so and does not drop the check.
                gone = name == "verify_with" and values.get(name) not in [None, *dict(offered)]
                form.offer(name, [*offered, (values[name], values[name])] if gone else offered)
            self.stages.append(form)

    def clean(self) -> None:
        if wrong := [str(number) for number, form in enumerate(self.stages, 1) if not form.is_valid()]:
            raise forms.ValidationError(f"Nothing was saved. Look at stage {', '.join(wrong)}.")

    def refuse(self, refusal: Refusal) -> None:
        match (refusal.field or "").split("."):
            case ["stages", position, name]:
                self.refusal = refusal
                field = "worker" if name in ("agent", "panel") else name
                self.stages[int(position)].add_error(field, refusal.message)
                self.add_error(None, f"Nothing was saved. Look at stage {int(position) + 1}.")
            case _:
                super().refuse(refusal)


def as_typed(stage: Stage) -> Typed:
    return asdict(stage) | {
        "worker": f"panel:{stage.panel}" if stage.panel else f"agent:{stage.agent}",
        "options": "\n".join(stage.options),
        "verify_arguments": "\n".join(f"{name} = {value}" for name, value in stage.verify_arguments.items()),
    }


def posted(data: QueryDict) -> list[Typed]:
    return [
        {name: data.get(f"{position}-{name}", "") for name in StageForm.base_fields}
        for position in range(MAX_STAGES + 1)
        if f"{position}-name" in data
    ]


def rearranged(stages: list[Typed], change: str) -> tuple[list[Typed], int]:
    """After a button such as `up-2`: the stages, and the position to look at."""
    what, _, number = change.partition("-")
    if what == "add":
        return [*stages, {}][:MAX_STAGES], len(stages)
    if number not in map(str, range(len(stages))):
        return stages, 0
    position = int(number)
    others = stages[:position] + stages[position + 1 :]
    if what == "remove":
        return others, max(0, position - 1)
    to = max(0, position - 1) if what == "up" else position + 1
    return [*others[:to], stages[position], *others[to:]], to


def _choices() -> dict[str, list[Any]]:
    agents = Agent.objects.order_by("slug").values_list("slug", flat=True)
    panels = Panel.objects.order_by("slug").values_list("slug", flat=True)
    workers = {"Agents": [(f"agent:{slug}", slug) for slug in agents]}
    workers["Panels"] = [(f"panel:{slug}", slug) for slug in panels]
    return {
        "worker": [("", "Choose…"), *(group for group in workers.items() if group[1])],
        "playbook": [("", "None"), *Playbook.objects.order_by("slug").values_list("slug", "slug")],
        "verify_with": [("", "No verifying call"), *((name, name) for name in verification.tool_names())],
    }


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]
