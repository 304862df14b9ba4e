"""Asks an agent's review model about a draft while the agent waits, and remembers what it said."""

import time
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import connection, transaction

from rules_app import signals
from rules_app.checks import judge
from rules_app.checks.material import MOST_TOKENS, Asked, Material
from rules_app.judges import selectors
from rules_app.models import Judgement
from runs_app.images import prompts
from runs_app.images.files import File
from thrice.core import clock, outbound
from thrice.core.roles import Actor
from thrice.llm import calls
from thrice.llm.chat import Busy, Message, ModelFault, ModelRequest
from thrice.llm.models import Provider

SECONDS = 20
MOST_SECONDS = 300
_AT_ONCE = 8
_KEPT = timedelta(days=1)
_FEWEST_TOKENS = 1000


def ask(
    actor: Actor,
    agent: str,
    provider: Provider,
    questions: Collection[Asked],
    seconds: float = SECONDS,
    images: Collection[File] = (),
) -> dict[Asked, str]:
    """For each question what is wrong, or "". One that got no answer says why, after `judge.UNDECIDED`."""
    sitting = _Sitting(provider, images, seconds, time.monotonic() + seconds)
    keys = {asked: asked[1].key(asked[0]) for asked in questions}
    said = selectors.verdicts(agent, keys.values())
    new = {key: asked for asked, key in keys.items() if key not in said}
    if new and signals.agent_pause_needed.ask(Judgement, agent=agent):
        said |= dict.fromkeys(new, judge.unanswered("No model is asked while the agent is paused."))
    elif new:
        allowed = _count(actor, agent, new)
        outbound.release_database()
        said |= sitting.answers({key: new[key] for key in allowed})
        with transaction.atomic():
            for key, row in allowed.items():
                if not said[key].startswith(judge.UNDECIDED):
                    Judgement.objects.filter(pk=row.pk).update(problem=said[key])
        said |= selectors.verdicts(agent, allowed)
    too_many = judge.unanswered(
        f"This token has put {settings.THRICE_JUDGEMENTS_AN_HOUR:,} questions to a judge within an hour, "
        "which is all that THRICE_JUDGEMENTS_AN_HOUR allows."
    )
    return {asked: said.get(key, too_many) for asked, key in keys.items()}


def _count(actor: Actor, agent: str, keys: Collection[str]) -> dict[str, Judgement]:
    """Those that the token may still ask. They are committed first, so that requests see each other's."""
    with transaction.atomic():
        rows = Judgement.objects.bulk_create(Judgement(agent=agent, key=key, asker=actor.key) for key in keys)
    recent = Judgement.objects.filter(asker=actor.key, created_at__gt=clock.now() - timedelta(hours=1))
    allowed = max(len(rows) + settings.THRICE_JUDGEMENTS_AN_HOUR - recent.count(), 0)
    if refused := rows[allowed:]:
        Judgement.objects.filter(pk__in=[row.pk for row in refused]).delete()
    return {row.key: row for row in rows[:allowed]}


def forget_old() -> None:
    Judgement.objects.filter(created_at__lt=clock.now() - _KEPT).delete()


def forget_reasons(agents: Collection[str]) -> None:
    """For the erasure of a run. Nothing says which drafts were its own, so every reason goes."""
    Judgement.objects.filter(agent__in=agents, problem__startswith=judge.NO).update(problem=judge.NO)


@dataclass(frozen=True)
class _Sitting:
    """One request's questions, which share its time."""

    provider: Provider
    images: Collection[File]
    seconds: float
    deadline: float

    def answers(self, questions: Mapping[str, Asked]) -> dict[str, str]:
        if len(questions) < 2:
            return {key: self._answer(*asked) for key, asked in questions.items()}
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            return dict(zip(questions, pool.map(self._on_a_thread, questions.values()), strict=True))

    def _on_a_thread(self, asked: Asked) -> str:
        try:
            return self._answer(*asked)
        finally:
            connection.close()

    def _answer(self, question: str, material: Material) -> str:
        replies: list[str | None] = []
        try:
            with outbound.interrupted_when(lambda: time.monotonic() >= self.deadline):
                while (said := judge.conclusion(replies)) is None:
                    replies.append(self._reply(question, material, MOST_TOKENS))
        except outbound.Interrupted:
            return judge.unanswered(f"{self.provider} did not answer within {self.seconds:g} seconds.")
        except Busy as busy:
            return judge.unanswered(str(busy))
        except ModelFault as fault:
            return judge.unanswered(f"{self.provider}: {fault}")
        return said

    def _reply(self, question: str, material: Material, tokens: int) -> str | None:
        self._wait(0)
        asking = [Message("user", material.prompt(question, tokens))]
        request = ModelRequest(prompts.attach([], asking, unstored=self.images), "evaluate")
        try:
            reply = calls.complete(self.provider, request, tries=2, wait=self._wait)
        except ModelFault as fault:
            if fault.too_long and not fault.passing and tokens > _FEWEST_TOKENS:
                return self._reply(question, material, tokens // 2)
            raise
        return judge.read(reply.text, reply.unseen)

    def _wait(self, seconds: float) -> None:
        if time.monotonic() + seconds >= self.deadline:
            raise outbound.Interrupted(sent=False)
        time.sleep(seconds)
