from typing import Any

from django import forms

from agents_app.executor.evaluators import KINDS
from runs_app.images.forms import ImagesField
from thrice.core.forms import Form, JsonField, LongText, TagsField


class RunForm(Form):
    agent = forms.ChoiceField()
    task = LongText(rows=6, placeholder="Write a LinkedIn post about our new audit log.")
    images = ImagesField()
    tags = TagsField(help_text="Tags select the rules and playbooks that the run reads.")
    task_key = forms.CharField(
        required=False, max_length=200, help_text="A ticket id, say. Runs that share a key count as one task."
    )
    session = forms.CharField(
        required=False,
        max_length=200,
        help_text="The conversation's id. Without a task key, its turns count as one task.",
    )
    user = forms.CharField(
        required=False,
        max_length=200,
        help_text="Your own id for the person that the run is for. It finds all their runs.",
    )
    expected = forms.CharField(label="Expected answer", required=False)
    match = forms.ChoiceField(label="Passes if the answer", choices=KINDS.items(), required=False)
    tolerance = forms.FloatField(label="Give or take", required=False, min_value=0)
    messages = JsonField(
        rows=5,
        label="Messages before the task",
        placeholder='[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]',
    )

    sections = {
        "": ["agent", "task", "images", "tags"],
        "Task key and expected answer": ["task_key", "expected", "match", "tolerance"],
        "User and conversation so far": ["user", "session", "messages"],
    }

    def clean_messages(self) -> list[Any]:
        given = self.cleaned_data["messages"] or []
        if not isinstance(given, list):
            raise forms.ValidationError("Give a JSON list of messages.")
        return given


class FollowUpForm(Form):
    task = LongText(rows=6)
    images = ImagesField()
