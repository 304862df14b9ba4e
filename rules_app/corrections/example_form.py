"""The part of a correction's forms that shows its example, and tells whether the reviewer saw it."""

from dataclasses import dataclass
from functools import cached_property

from django import forms

from rules_app.corrections.services import as_typed
from rules_app.models import Correction, Example
from rules_app.rules import examples
from rules_app.rules.examples import Choice, Wording
from runs_app.models import Run
from thrice.core.errors import Refusal
from thrice.core.forms import Form, LongText
from thrice.core.text import fingerprint


@dataclass(frozen=True)
class ShownExample:
    wording: Wording
    keep: bool
    reworded: bool
    # For the hidden field `example_basis`.
    basis: str


class ExampleFields(Form):
    """The page sends back the example that it showed, with its basis.

    The basis has three parts: a hash of the output that the example was drafted from, a hash of that draft,
    and the state of the stored example. They tell whether the output has changed since, whether the reviewer
    has reworded the draft, and whether someone else has changed the example in the meantime.
    """

    keep_example = forms.BooleanField(required=False)
    example_task = LongText(required=False)
    example_output = LongText(required=False)
    example_basis = forms.CharField(required=False)
    run: Run
    # The correction, if it has been saved before.
    correction: Correction | None = None

    @property
    def good_output(self) -> str:
        """The edited output that makes the example. Empty if there is none."""
        raise NotImplementedError

    @property
    def rule_text(self) -> str:
        raise NotImplementedError

    def typed_in(self, field: str) -> str:
        return as_typed(self[field].value() or "")

    @cached_property
    def example(self) -> ShownExample | None:
        """What to show. It follows the output until someone rewords it."""
        draft = examples.draft(self.run, self.good_output, self.rule_text)
        if draft is None:
            return None
        stored, own = self._stored, self._reworded
        if self._basis:
            keep = "keep_example" in self.data
        else:
            keep = not (stored and stored.dropped)
            own = Wording(stored.task, stored.output) if stored and stored.reworded else None
        basis = f"{_hash(self.good_output)} {_hash(draft.task, draft.output)} {self._state}"
        return ShownExample(own or draft, keep, own is not None, basis)

    def example_choice(self) -> Choice | None:
        """None if the screen did not show what would be stored, so that the example waits."""
        if not (self._basis and 0 < len(self.good_output) <= examples.LONGEST_OUTPUT):
            return None
        if "keep_example" not in self.data:
            return Choice(keep=False)
        if self._reworded:
            return Choice(seen=self._reworded, reworded=True)
        caught_up = self._basis[0] == _hash(self.good_output)
        return Choice(seen=self._sent) if self._sent and caught_up else None

    def refuse(self, refusal: Refusal) -> None:
        # The service names the example's own fields.
        if refusal.field in ("task", "output"):
            refusal = type(refusal)(refusal.message, f"example_{refusal.field}")
        super().refuse(refusal)

    @cached_property
    def _stored(self) -> Example | None:
        return examples.current(self.correction) if self.correction else None

    @property
    def _state(self) -> str:
        return f"{self._stored.pk}:{self._stored.dropped}" if self._stored else "new"

    @property
    def _basis(self) -> list[str]:
        """Empty if no example was on the screen, or one that someone has changed since."""
        parts = self.typed_in("example_basis").split()
        return parts if parts[2:] == [self._state] else []

    @property
    def _sent(self) -> Wording | None:
        task, output = self.typed_in("example_task"), self.typed_in("example_output")
        return Wording(task, output) if task and output else None

    @property
    def _reworded(self) -> Wording | None:
        sent = self._sent
        return sent if sent and self._basis and self._basis[1] != _hash(sent.task, sent.output) else None


def _hash(*texts: str) -> str:
    return fingerprint([as_typed(text) for text in texts])[:16]
