"""The correction form, which the run page and the inbox share, and the forms for a saved correction."""

from functools import cached_property
from typing import Any

from django import forms
from django.http import QueryDict
from django.urls import reverse

from rules_app.checks.kinds import Check
from rules_app.checks.suggestions import of_calls, scope_of, suggest
from rules_app.corrections import edits, selectors, services
from rules_app.corrections.example_form import ExampleFields
from rules_app.corrections.services import Entry, PatternChoice, as_typed
from rules_app.language.rewording import describe_edit
from rules_app.models import MAX_RULE_LENGTH, Correction
from rules_app.patterns import drafts
from rules_app.rules.forms import DraftForm, category_field, rule_id_field
from rules_app.shapes.selectors import when_needed
from runs_app.models import Run
from thrice.core.errors import Invalid, Refusal
from thrice.core.forms import LongText

# A longer text is corrected by a note alone, so that its page stays quick.
EDITABLE_LENGTH = 100_000
# What the page's script sends for `make_rule` while the reviewer has not touched the box.
_IF_AN_INSTRUCTION = "auto"


class _NoteForm(ExampleFields):
    """A note, an edit, and the choice of what they are the same as.

    Its properties read what has been typed so far, valid or not, because the live preview shows them.
    """

    note = LongText(
        label="What went wrong, or what should the agent do?",
        rows=2,
        required=False,
        placeholder="Never use hashtags.",
    )
    corrected_output = LongText(label="Corrected output", rows=5, required=False)
    same_as = forms.RegexField(r"\A(?:new|(?:pattern|rule):[1-9][0-9]{0,8})\Z", required=False)
    step: int | None
    offers_rules = True
    offers_patterns = True

    def __init__(self, data: QueryDict | None, run: Run, original: str | None, **initial: Any) -> None:
        """`original` is the text to edit, or None if there is none to be had."""
        super().__init__(data, initial={"corrected_output": original} | initial)
        self.run, self.original = run, original or ""
        if original is None or len(original) > EDITABLE_LENGTH:
            del self.fields["corrected_output"]

    def edit_arguments(self) -> None:
        if field := self.fields.get("corrected_output"):
            field.label = "Corrected arguments"
            rows = min(self.original.count("\n") + 2, 16)
            field.widget.attrs |= {"class": "code", "rows": rows, "spellcheck": "false"}

    @property
    def output(self) -> str | None:
        """The corrected output, or None if the form had no box for it."""
        has_box = "corrected_output" in self.fields and ("corrected_output" in self.data or not self.is_bound)
        return self.typed_in("corrected_output") if has_box else None

    @cached_property
    def edit(self) -> tuple[str, str]:
        old = as_typed(self.original)
        return old, old if self.output is None else self.output

    @property
    def edited(self) -> bool:
        return self.edit[0] != self.edit[1]

    @property
    def good_output(self) -> str:
        return self.edit[1] if self.edited and self.step is None else ""

    @property
    def started(self) -> bool:
        return bool(self.typed_in("note")) or self.edited

    @cached_property
    def chosen(self) -> tuple[str, int]:
        """The kind of the choice, which is "pattern", "rule", "new" or empty, and its id or 0."""
        try:
            kind, _, pk = self.fields["same_as"].clean(self.typed_in("same_as")).partition(":")
        except forms.ValidationError:
            return "", 0
        return kind, int(pk or 0)

    @property
    def pattern(self) -> PatternChoice | None:
        kind, pk = self.chosen
        return pk if kind == "pattern" else "new" if kind == "new" else None

    @cached_property
    def matches(self) -> list[selectors.Match]:
        """The nearest patterns and rules. The chosen one stays in sight, however the note has changed."""
        if not (self.offers_patterns and self.started):
            return []
        found = selectors.nearest(self.run.agent, self.wording, with_rules=self.offers_rules)
        if self.chosen[1] and all(match.choice != self.typed_in("same_as") for match in found):
            found += filter(None, [selectors.match_for(self.run.agent, *self.chosen)])
        return found

    @property
    def choices(self) -> list[selectors.Match]:
        return [match for match in self.matches if not match.conflict]

    @property
    def conflicts(self) -> list[selectors.Match]:
        return [match for match in self.matches if match.conflict]

    @property
    def wording(self) -> str:
        return self.typed_in("note") or describe_edit(*self.edit)

    def refuse(self, refusal: Refusal) -> None:
        # The service calls `same_as` by the API's field names, which mean nothing on this form.
        is_choice = refusal.field in ("pattern", "rule")
        super().refuse(type(refusal)(refusal.message) if is_choice else refusal)


class CorrectionForm(_NoteForm):
    make_rule = forms.BooleanField(required=False, initial=True, label="Make this a rule now")
    text = LongText(
        label="Rule",
        rows=2,
        required=False,
        max_length=MAX_RULE_LENGTH,
        placeholder="One instruction that holds for any task.",
    )
    # The rule text that the page suggested. If `text` still equals it, the final note is drafted afresh.
    drafted = forms.CharField(required=False, widget=forms.HiddenInput)
    with_check = forms.BooleanField(required=False)
    category = category_field()
    scope = forms.ChoiceField(label="Applies to", required=False)

    def __init__(
        self,
        data: QueryDict | None,
        run: Run,
        step: int | None = None,
        call: int | None = None,
        apart: bool = False,
    ) -> None:
        """`apart` is for the whole run's form where it is fetched as a step's is: on a session's page."""
        super().__init__(data, run, services.text_at(run, step, call))
        self.step, self.call, self.apart = step, call, apart
        # One page can hold the forms of several steps, and of several runs.
        self.auto_id = f"correct{run.pk}-{step}-{call or 0}_%s" if step or apart else "correct_%s"
        if call:
            self.edit_arguments()
        self.fields["note"].widget.attrs["autofocus"] = bool(step or apart) and not self.is_bound
        tagged = [(f"tag:{tag}", f"{run.agent}, runs tagged {tag}") for tag in run.tags]
        self.offer("scope", [("agent", run.agent), *tagged, ("all", "All agents")])

    @property
    def place(self) -> dict[str, int]:
        parts = {"step": self.step, "call": self.call, "apart": int(self.apart)}
        return {name: number for name, number in parts.items() if number}

    @property
    def url(self) -> str:
        return reverse("run-correct", args=[self.run.pk], query=self.place)

    @property
    def preview_url(self) -> str:
        return reverse("run-correct-preview", args=[self.run.pk], query=self.place)

    @cached_property
    def draft(self) -> str:
        """The note's instruction."""
        return drafts.from_note(self.typed_in("note"), self.run)

    @cached_property
    def offered(self) -> str:
        """Words for an edit that only removes particulars. They make a rule only if the box is ticked."""
        return drafts.from_edit(*self.edit, self.run) if self.edited and not self.draft else ""

    @property
    def _rule_words(self) -> str:
        return self.own_text or self.draft or (self.offered if self.decided else "")

    @property
    def own_text(self) -> str:
        """The rule as the reviewer worded it, if they did."""
        typed = self.typed_in("text")
        return "" if typed.split() == self.typed_in("drafted").split() else typed

    @property
    def wording(self) -> str:
        return self.own_text or super().wording

    @property
    def rule_text(self) -> str:
        """The words of the new rule, if saving would make one."""
        makes_rule = self["make_rule"].value() and not self.chosen[1]
        return self._rule_words if makes_rule else ""

    @property
    def decided(self) -> bool:
        """Whether the reviewer has ticked or unticked the box themselves."""
        return self.is_bound and self.data.get("make_rule") != _IF_AN_INSTRUCTION

    @cached_property
    def suggested(self) -> Check | None:
        if not self.started:
            return None
        reach, _, tag = self.typed_in("scope").partition(":")
        scope = [] if reach == "all" else scope_of(self.run.agent, [tag])
        own, known = drafts.own_and_known([self.run])
        text, tools = self.own_text or self.typed_in("note"), when_needed(self.run.agent)
        if self.step:
            return of_calls(text, tools, own, known, scope)
        return suggest(text, *self.edit, own, known, scope, tools)

    def entry(self) -> Entry:
        """What a valid form asks for. It is refused if that is a rule for which there are no words."""
        values, (kind, pk) = self.cleaned_data, self.chosen
        written: dict[str, Any] = {
            "note": values["note"],
            "corrected_output": self.output,
            "step": self.step,
            "call": self.call,
            "example": self.example_choice(),
        }
        text = self._rule_words
        wants_rule = values["make_rule"] and "as_evidence" not in self.data
        if wants_rule and kind == "rule":
            return Entry(**written, strengthens=pk)
        if not (wants_rule and self.started) or kind == "pattern" or not (text or self.decided):
            return Entry(**written, pattern=self.pattern)
        if not text:
            raise Invalid(services.NEEDS_WORDS, "text")
        scope, _, tag = values["scope"].partition(":")
        scopes: dict[str, dict[str, Any]] = {"all": {"agent": ""}, "tag": {"tags": [tag]}}
        rule = {"text": text, "category": values["category"], **scopes.get(scope, {})}
        if values["with_check"] and self.suggested:
            rule["check_spec"] = self.suggested.stored()
        return Entry(**written, rule=rule)


class EditForm(_NoteForm):
    revision = forms.CharField(widget=forms.HiddenInput)
    correction: Correction
    offers_rules = False

    def __init__(self, data: QueryDict | None, correction: Correction) -> None:
        try:
            original = edits.original_of(correction)
        except Invalid:
            # The step has been removed with the rest of an old trajectory.
            original = None
        evidence = selectors.evidence_of(correction)
        # Where a person has put it, it stays unless they choose again.
        placed = evidence and evidence.pattern and evidence.pattern.arranged and not correction.rule_id
        super().__init__(
            data,
            correction.run,
            original,
            note=correction.note,
            corrected_output=correction.corrected_output if correction.edited else original,
            revision=selectors.revision_of(correction),
            same_as=f"pattern:{evidence.pattern_id}" if evidence and placed else "",
        )
        self.correction, self.step = correction, correction.step
        self.offers_patterns = not correction.rule_id
        if correction.call:
            self.edit_arguments()

    @property
    def good_output(self) -> str:
        # An agent's correction makes no example, even when an admin edits it.
        return super().good_output if self.correction.by_person else ""

    @property
    def rule_text(self) -> str:
        return self.correction.rule.text if self.correction.rule else ""

    @property
    def preview_url(self) -> str:
        return reverse("correction-preview", args=[self.correction.pk])


class PromotionForm(ExampleFields, DraftForm):
    rule = rule_id_field()

    correction: Correction

    def __init__(self, data: QueryDict | None, correction: Correction, draft: dict[str, Any]) -> None:
        super().__init__(data, initial=draft)
        self.correction, self.run = correction, correction.run
        text = self.fields["text"]
        # Strengthening a rule needs no words.
        text.required = False
        if not self.initial.get("text"):
            text.widget.attrs["autofocus"] = True
            text.help_text = (
                "The correction holds no general instruction. Write what the agent should do, on any task."
            )

    @property
    def good_output(self) -> str:
        return as_typed(self.correction.corrected_output) if self.correction.step is None else ""

    @property
    def rule_text(self) -> str:
        return self.typed_in("text")
