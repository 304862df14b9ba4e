"""The step that a check is built beside."""

from dataclasses import dataclass

from rules_app.causes.selectors import signs_of
from rules_app.checks import conditions, matching
from rules_app.checks.builder import picks
from rules_app.checks.builder.choices import Choices
from rules_app.checks.builder.rows import Located
from rules_app.checks.kinds import Check
from rules_app.checks.selectors import with_sessions, work_of
from rules_app.checks.work import ToolUse, Work
from rules_app.models import Correction, Evidence, Rule
from rules_app.rules import selectors as rules
from rules_app.shapes.links import Call, Link, names_a_record
from rules_app.shapes.selectors import shapes
from runs_app.models import Run, Status
from thrice.core.errors import Invalid
from thrice.core.redaction import mask_secrets, original, remembering

_MOST_EARLIER = 8
_MOST_RULES = 200


@dataclass(frozen=True)
class Scene:
    """A call of a stored run, or else its answer, with all that was known before it."""

    run: Run
    step: int | None
    before: Work
    call: ToolUse | None
    # The rest is masked, to be shown.
    message: str
    answer: str
    own: picks.Shown | None
    results: list[picks.Shown]
    # The look-ups that most calls of its tool come after and this one did not, each with its row.
    skipped: list[tuple[str, str]]

    @property
    def number(self) -> int | None:
        """The call's place in its step, as addresses count it."""
        return self.call.index + 1 if self.call else None

    @property
    def tools(self) -> list[str]:
        return [self.call.name] if self.call else []

    def problem(self, check: Check) -> str | None:
        if self.call:
            return matching.of_call(check, self.before, self.call)
        return matching.of_answer(check, self.before)

    def holds(self, condition: str) -> bool | None:
        try:
            return conditions.holds(condition, self.before, self.call)
        except (conditions.Unevaluated, Invalid):
            return None

    @property
    def values(self) -> dict[Located, list[str]]:
        found: dict[Located, list[str]] = {}
        for line in (line for call in (self.own, *self.results) if call for line in call.lines):
            for value in line.values:
                found.setdefault(value.place, []).extend(filter(None, [value.typed]))
        return found


@remembering()
def scene_at(run: Run, step: int | None, number: int | None = None) -> Scene | None:
    """A step that makes no call stands for the answer, and a result for its call."""
    found = run.steps.filter(position=step).values_list("attempt", "kind", "name").first() if step else None
    if run.erased_at or (step and not found):
        return None
    attempt, kind, tool = found or (None, "", "")
    alone = work_of([run], attempt=attempt)[run.pk]
    work = with_sessions([(run, alone)], None)[run.pk].as_asked
    wanted = [
        at
        for at, call in enumerate(work.calls)
        if (call.step == step and call.index + 1 == (number or 1))
        or (kind == "tool" and call.name == tool and (call.step or 0) < (step or 0))
    ]
    if not wanted and (number or attempt not in (None, run.attempt_count)):
        return None
    call, before = (work.calls[wanted[-1]], work.before(wanted[-1])) if wanted else (None, work)
    choices = Choices(shapes(run.agent, run), [call.name] if call else [])
    own = picks.of_call(masked(call), choices) if call else None
    results = [
        picks.of_earlier(masked(each), each.step, link, call.arguments if call else {}, choices)
        for each, link in _belonging(before, call, choices)[:_MOST_EARLIER]
    ]
    message, answer = mask_secrets(["".join(before.user[-1:]), before.answer])
    skipped = picks.skipped(choices, {each.tool for each in results if each.link})
    return Scene(run, call.step if call else step, before, call, message, answer, own, results, skipped)


def _belonging(before: Work, call: ToolUse | None, choices: Choices) -> list[tuple[ToolUse, Link | None]]:
    """Of each tool, the latest call about the same thing, or else its latest. The former come first."""
    answered: dict[str, list[ToolUse]] = {}
    for each in reversed([*before.history, *before.calls]):
        if not each.failed and each.result is not None:
            answered.setdefault(each.name, []).append(each)
    found = []
    for tool, calls in answered.items():
        links = filter(names_a_record, choices.links(tool))
        pairs = ((each, link) for link in links for each in calls)
        tied = (pair for pair in pairs if call and pair[1].ties(call.arguments, _plain(pair[0])))
        found.append(next(tied, (calls[0], None)))
    places = {tool: at for at, tool in enumerate(choices.related)}
    return sorted(found, key=lambda pair: (not pair[1], places.get(pair[0].name, len(places))))


def _plain(call: ToolUse) -> Call:
    return Call(call.name, call.arguments, call.returned, call.failed)


def masked(call: ToolUse) -> Call:
    return Call(call.name, mask_secrets(call.arguments), mask_secrets(call.returned), call.failed)


def scene_of(rule: Rule) -> Scene | None:
    """Where its mistake was made: its latest correction, or else a run that shows its cause or pattern."""
    corrections = rule.corrections.filter(withdrawn=False, run__erased_at=None).select_related("run")
    if correction := corrections.order_by("-pk").first():
        return scene_at(correction.run, correction.step, correction.call)
    if remedy := rule.remedies.first():
        signs = signs_of(remedy.agent, remedy.kind, remedy.tool).filter(status=Status.FAILED)
        sign = signs.select_related("run").first()
        return scene_at(sign.run, sign.step) if sign else None
    stepped = Evidence.objects.filter(pattern__rule=rule, opposes=False, step__isnull=False)
    evidence = stepped.select_related("run").order_by("-pk").first()
    return scene_at(evidence.run, evidence.step) if evidence else None


def correction_at(scene: Scene) -> Correction | None:
    """What a reviewer has already said of it."""
    said = scene.run.corrections.filter(step=scene.step, by_person=True, withdrawn=False).order_by("-pk")
    return next((each for each in said if each.call in (scene.number, None)), None)


def rules_for(scene: Scene) -> tuple[list[Rule], list[Rule]]:
    """Of the active rules for its run, those that have no check, and those whose check already flags it."""
    active = rules.find(scene.run.agent, Rule.Status.ACTIVE).order_by("-pk")[:_MOST_RULES]
    applying = [rule for rule in active if not rule.tags or set(rule.tags) & set(scene.run.tags)]
    checked = [rule for rule in applying if rule.check_spec]
    flagging = [rule for rule in checked if scene.problem(Check(**original(rule.check_spec)))]
    return [rule for rule in applying if not rule.check_spec], flagging
