"""The steps that show what a rule is against."""

from functools import cached_property

from rules_app.back_tests.selectors import behind
from rules_app.causes.selectors import signs_of
from rules_app.checks.builder.selectors import masked, scene_at
from rules_app.condition_drafts.prompt import Mistake
from rules_app.models import ConditionDraft, Correction, Evidence
from rules_app.patterns.drafts import own_and_known
from rules_app.shapes.links import ToolShape
from rules_app.shapes.selectors import shapes
from runs_app.models import Run, Status

# A question shows this many, and one more that a try has missed.
_SHOWN = 1
_MOST_SUSPECTS = 50
_MOST_EARLIER = 100


class Grounds:
    """Only of the draft's agent, since another agent's runs may not be for this model to read."""

    def __init__(self, draft: ConditionDraft) -> None:
        self.draft, self.rule = draft, draft.rule

    @cached_property
    def corrections(self) -> list[Correction]:
        """A condition must flag each. Those of a step come first, and then the latest."""
        if not self.rule:
            return []
        standing = Correction.objects.filter(
            withdrawn=False, run__erased_at=None, run__agent=self.draft.agent
        )
        found = standing.filter(behind(self.rule)).select_related("run").order_by("-pk")[:_MOST_SUSPECTS]
        return sorted(found, key=lambda correction: correction.step is None)

    @cached_property
    def suspects(self) -> list[tuple[int, int | None]]:
        """With no corrections, the runs and steps of its cause or pattern. It must flag one of the runs."""
        if not self.rule or self.corrections:
            return []
        if remedy := self.rule.remedies.filter(agent=self.draft.agent).first():
            signs = signs_of(remedy.agent, remedy.kind, remedy.tool).filter(status=Status.FAILED)
            return list(signs.values_list("run", "step")[:_MOST_SUSPECTS])
        pieces = Evidence.objects.filter(pattern__rule=self.rule, opposes=False, run__agent=self.draft.agent)
        return list(
            pieces.filter(run__erased_at=None).order_by("-pk").values_list("run", "step")[:_MOST_SUSPECTS]
        )

    @cached_property
    def missed(self) -> Correction | None:
        """The one that the last try let through, unless the question shows it anyway."""
        return next((each for each in self.corrections[_SHOWN:] if each.pk == self.draft.missed), None)

    @cached_property
    def runs(self) -> list[Run]:
        """Those that a question may quote."""
        ids = [each.run_id for each in (*self.corrections[:_SHOWN], self.missed) if each]
        return list(Run.everything.filter(pk__in=[*ids, *(run for run, _ in self.suspects[:_SHOWN])]))

    @cached_property
    def tools(self) -> dict[str, ToolShape]:
        found = shapes(self.draft.agent)
        wrong = {mistake.call.tool for mistake in self.mistakes if mistake.call}
        return found if wrong <= found.keys() else shapes(self.draft.agent, self.runs[0]) | found

    @cached_property
    def mistakes(self) -> list[Mistake]:
        runs = {run.pk: run for run in self.runs}
        found = [self.mistake_of(each) for each in self.corrections[:_SHOWN]]
        found += [_mistake(runs[run], step) for run, step in self.suspects[:_SHOWN] if run in runs]
        return [each for each in found if each]

    def mistake_of(self, correction: Correction) -> Mistake | None:
        note = "" if correction.note.strip() in self.draft.full_text else correction.note
        return _mistake(correction.run, correction.step, correction.call, note)

    @cached_property
    def texts(self) -> tuple[list[str], list[str]]:
        """What belongs to the tasks that were shown, and what belongs to the rule and the agent."""
        own, known = own_and_known(self.runs)
        sent = [str(mistake.call.args) for mistake in self.mistakes if mistake.call]
        return [*own, *sent], [*known, self.draft.full_text, *self.tools]


def _mistake(run: Run, step: int | None, call: int | None = None, note: str = "") -> Mistake | None:
    scene = scene_at(run, step, call)
    if scene is None:
        return None
    made = [each for each in (*scene.before.history, *scene.before.calls) if not each.failed]
    earlier = [masked(each) for each in reversed(made[-_MOST_EARLIER:])]
    return Mistake(masked(scene.call) if scene.call else None, scene.answer, earlier, scene.message, note)
