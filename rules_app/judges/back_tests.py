"""Starts a judge's back-test. The review model's worker then asks its questions, one at a time."""

from collections.abc import Iterator, Sequence
from functools import cache

from django.db import transaction
from django.db.models import QuerySet

from rules_app.back_tests import history
from rules_app.back_tests.history import Scope
from rules_app.checks import judge
from rules_app.checks.kinds import Check
from rules_app.checks.matching import Place
from rules_app.checks.material import MOST_TOKENS, Asked, Material
from rules_app.judges import sampling
from rules_app.judges.sampling import Drawn
from rules_app.models import JudgedRun, JudgeTest, Rule
from rules_app.review_model.jobs import Job
from rules_app.review_model.selectors import ReviewModels
from thrice.core import audit, set_aside
from thrice.core.errors import Conflict
from thrice.core.models import Loop
from thrice.core.queue import wake
from thrice.core.redaction import mask_secrets, original
from thrice.core.roles import Actor
from thrice.core.text import fingerprint
from thrice.llm.models import Provider


def tests_of(check: Check, scope: Scope) -> QuerySet[JudgeTest]:
    """Newest first."""
    return JudgeTest.objects.filter(key=_key(check, scope)).order_by("-pk")


def _key(check: Check, scope: Scope) -> str:
    """What becomes of a call that breaks it, and the order of its tools, change no answer."""
    asked = [check.value, sorted(check.tools), check.argument, check.trajectory, check.when]
    return fingerprint(mask_secrets(original(asked)), scope.agent, sorted(scope.tags))


def start(
    actor: Actor, check: Check, scope: Scope, rule: Rule | None, sample: Sequence[Drawn], seed: int
) -> JudgeTest:
    """The same sample that is still being judged goes on, so a request that is sent twice pays once."""
    if not sample:
        raise Conflict(sampling.estimate(sample, scope).problem)
    wanted, total = {each.run.pk for each in sample}, history.runs_in(scope).count()
    with transaction.atomic():
        earlier = tests_of(check, scope)
        last = earlier.first()
        if last and _unjudged(last).exists() and set(last.runs.values_list("run", flat=True)) == wanted:
            return resume(actor, last)
        earlier.update(cancelled=True)
        test = JudgeTest.objects.create(
            key=_key(check, scope),
            check_spec=original(check.stored()),
            agent=scope.agent,
            tags=list(scope.tags),
            rule=rule,
            seed=seed,
            total=total,
        )
        JudgedRun.objects.bulk_create(JudgedRun(test=test, run=each.run) for each in sample)
        audit.record(actor, "judge_test.started", test, runs=len(sample))
        wake("rules.assist")
    return test


@transaction.atomic
def cancel(actor: Actor, test: JudgeTest) -> JudgeTest:
    """What has been judged stays."""
    return _set_cancelled(actor, test, cancelled=True)


@transaction.atomic
def resume(actor: Actor, test: JudgeTest) -> JudgeTest:
    wake("rules.assist")
    return _set_cancelled(actor, test, cancelled=False)


def _set_cancelled(actor: Actor, test: JudgeTest, *, cancelled: bool) -> JudgeTest:
    if test.cancelled != cancelled and _unjudged(test).exists():
        test.cancelled = cancelled
        test.save(update_fields=["cancelled"])
        audit.record(actor, "judge_test.cancelled" if cancelled else "judge_test.resumed", test)
    return test


def _unjudged(test: JudgeTest) -> QuerySet[JudgedRun]:
    return test.runs.filter(places__isnull=True)


def jobs(models: ReviewModels) -> Iterator[Job]:
    """For each back-test and agent, the next question."""
    waiting = JudgedRun.objects.filter(
        models.readable_runs("run__"), places__isnull=True, test__cancelled=False
    )
    waiting = set_aside.skip(Loop.REVIEW, waiting)
    for test, agent in waiting.order_by("test", "run__agent").values_list("test", "run__agent").distinct():
        first = (
            waiting.filter(test=test, run__agent=agent).select_related("test", "run").order_by("pk").first()
        )
        if first and (provider := models.provider_for(agent)):
            yield _job(first, provider)


def _job(row: JudgedRun, provider: Provider) -> Job:
    @cache
    def question() -> Asked | None:
        return _read(row, provider)[1]

    def prompt(tokens: int = MOST_TOKENS) -> str:
        return asked[1].prompt(asked[0], min(tokens, MOST_TOKENS)) if (asked := question()) else ""

    def save(reply: str, fault: str) -> None:
        if asked := question():
            key = sampling.key(asked, provider)
            row.replies[key] = judge.with_reply(row.replies.get(key, []), reply, "".join(unseen), fault)
        places, unasked = _read(row, provider)
        done = {} if unasked else {"places": [*map(_stored, places)]}
        JudgedRun.objects.filter(pk=row.pk).update(replies=row.replies, **done)

    unseen: list[str] = []
    job, run = (JudgedRun, row.pk), row.run
    return Job(
        run.agent, job, "evaluate", prompt, save, shorter=prompt, images_of=run.pk, unseen=unseen.append
    )


def _read(row: JudgedRun, provider: Provider) -> tuple[list[Place], Asked | None]:
    """The run's places by the replies so far, and the first question that is still open."""
    known, unasked = sampling.answers([row.run_id])[row.run_id], []

    def recall(question: str, material: Material) -> str:
        key = sampling.key((question, material), provider)
        if (said := known.get(key, judge.conclusion(row.replies.get(key, [])))) is None:
            unasked.append((question, material))
        return said or ""

    [reading] = history.read(row.test.checker, [row.run], recall)
    return reading.places, next(iter(unasked), None)


def _stored(place: Place) -> dict[str, object]:
    return {
        "step": place.step,
        "index": place.call and place.call.index,
        "problem": mask_secrets(place.problem),
    }
