from django import forms

from rules_app.checks.agreement import after_rewording
from rules_app.models import MAX_RULE_LENGTH, UNCHECKED, Rule
from rules_app.rollouts.sides import ALL
from rules_app.shapes.selectors import when_needed
from thrice.core.changes import Content
from thrice.core.editors import EditForm
from thrice.core.errors import Invalid
from thrice.core.forms import AgentInput, Form, LongText, TagsField, date_field
from thrice.core.text import fingerprint


def category_field() -> forms.CharField:
    widget = forms.TextInput({"list": "categories", "placeholder": "General"})
    return forms.CharField(required=False, max_length=100, widget=widget)


def rule_id_field() -> forms.IntegerField:
    return forms.IntegerField(required=False, min_value=0, max_value=2**31 - 1)


def agent_field() -> forms.CharField:
    widget = AgentInput("All agents")
    return forms.CharField(label="Agent", required=False, widget=widget)


def share_field(*, required: bool = False) -> forms.IntegerField:
    return forms.IntegerField(
        label="Share of tasks, in %",
        required=required,
        min_value=1,
        max_value=ALL,
        widget=forms.NumberInput({"placeholder": "All"}),
    )


class DraftForm(Form):
    text = LongText(
        label="Rule", rows=3, max_length=MAX_RULE_LENGTH, placeholder="One general, imperative sentence."
    )
    category = category_field()
    agent = agent_field()
    tags = TagsField(label="Only for runs tagged")


class _LateChoice(forms.ChoiceField):
    """Its choices depend on the other fields, so they are known only after cleaning."""

    def valid_value(self, value: str) -> bool:
        return True


class RuleEditForm(EditForm):
    edited: Rule
    version = forms.IntegerField(required=False, widget=forms.HiddenInput, min_value=0)


class RuleForm(DraftForm, RuleEditForm):
    heading = forms.CharField(
        required=False,
        max_length=MAX_RULE_LENGTH,
        help_text="Agents read the rule under these words, such as “Off limits”.",
    )
    expires_on = date_field(label="Last day", help_text="After this day the rule is no longer delivered.")
    share = share_field()
    pinned = forms.BooleanField(
        required=False, label="Pinned", help_text="Delivered first when rules outgrow the budget."
    )
    # Asked only once the new wording has turned out to go against the check.
    check = _LateChoice(label="Its check", required=False, widget=forms.RadioSelect)

    def sent(self) -> Content:
        sent = {name: value for name, value in super().sent().items() if name not in ("check", "share")}
        return sent | ({"share": self.cleaned_data["share"] or ALL} if "share" in self.data else {})

    def checking(self) -> Content:
        """What becomes of the check under the new wording. If that is in doubt, the person is asked."""
        rule, chosen = self.edited, self.cleaned_data["check"]
        if not rule.check_spec or self.cleaned_data["version"] not in (None, rule.version):
            return {}
        reworded = Rule(**self.sent()).full_text
        follows = after_rewording(rule.checker, rule.full_text, reworded, when_needed(rule.agent))
        if follows == rule.checker:
            return {}
        choices: dict[str, tuple[str, Content]] = {
            "keep": (f"Keep it: {rule.checker}", {}),
            "remove": ("Remove it", UNCHECKED),
        }
        if follows:
            # The answer names the value, so that it is asked again if the wording changes once more.
            key = fingerprint(follows.stored())
            choices = {key: (f"Change it to: {follows}", {"check_spec": follows.stored()})} | choices
        if chosen in choices:
            return choices[chosen][1]
        self.offer("check", [(key, label) for key, (label, _) in choices.items()])
        raise Invalid(
            "The new wording no longer matches the rule’s check. Choose what becomes of it.", "check"
        )


class MergeForm(Form):
    text = LongText(required=False, max_length=MAX_RULE_LENGTH)
    check_of = rule_id_field()


class LimitsForm(Form):
    undelivered_days = forms.IntegerField(label="Days without delivery", min_value=1, max_value=3650)
    unreviewed_days = forms.IntegerField(label="Days without review", min_value=1, max_value=3650)


class DaysForm(Form):
    day = date_field(label="As of")
    against = date_field(label="Compared with")
    seen = forms.IntegerField(required=False)


class ExampleForm(Form):
    task = LongText(rows=3)
    output = LongText(
        label="Good answer",
        rows=6,
        help_text="Saving lets the agent’s other tasks read this as it is, so take out anything private.",
    )
