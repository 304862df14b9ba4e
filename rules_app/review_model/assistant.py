"""Asks each provider one waiting question at a time, which leaves its capacity to the agents' runs."""

import time
from collections import Counter
from collections.abc import Callable, Iterator

from django.db import transaction

from rules_app import signals
from rules_app.checks import services as checks
from rules_app.condition_drafts import jobs as conditions
from rules_app.judges import back_tests as judge_tests
from rules_app.review_model import drafts, lessons, opinions, reflections, vetoes
from rules_app.review_model.jobs import Job
from rules_app.review_model.selectors import ReviewModels, review_models, workspace_language
from runs_app.images import markers, prompts
from thrice.core import locks, processes, set_aside, workspace
from thrice.core.models import Loop
from thrice.llm import calls
from thrice.llm.chat import Busy, Message, ModelFault, ModelRequest, ModelSettings
from thrice.llm.models import Provider

# The workspace setting that says why the model last failed, for the Models page.
PROBLEM = "review_model_problem"
_REST_SECONDS = 300
# One refusal may be the question's fault. This many in a row are the provider's.
_MOST_REFUSALS = 3
# Only its server knows a model's context, so a question that it finds too long is cut to this share, down
# to the fewest tokens worth sending. That length is forgotten in time, since a context can be raised.
_SHORTER = 2 / 3
_FEWEST_TOKENS = 1000
_TOO_LONG_SECONDS = 3600
_SHORT_REPLY = 500


def all_jobs(models: ReviewModels) -> Iterator[Job]:
    """Each holds only what the review model of its agent may read."""
    language = workspace_language()
    yield from checks.jobs(models)
    yield from judge_tests.jobs(models)
    yield from lessons.jobs(models, language)
    yield from vetoes.jobs(models, language)
    yield from drafts.jobs(models, language)
    yield from conditions.jobs(models)
    yield from opinions.jobs(models)
    yield from reflections.jobs(models)


class Assistant:
    def __init__(self, jobs: Callable[[ReviewModels], Iterator[Job]] = all_jobs) -> None:
        self._jobs = jobs
        # By provider id: when to try again after it was busy or down.
        self._resting: dict[int, float] = {}
        self._refusals: Counter[int] = Counter()
        self._refusing_temperature: set[int] = set()
        # By model: the fewest tokens that were too many for it, and until when that is taken to hold.
        self._too_long: dict[str, tuple[int, float]] = {}

    def work(self) -> None:
        """All that is waiting, on this thread."""
        for provider_id in self.needed():
            self.work_with(provider_id)

    def needed(self) -> list[int]:
        """The ids of the providers for which a question is waiting."""
        return sorted({provider.pk for _, provider in self._askable()})

    def work_with(self, provider_id: int) -> None:
        with locks.kept_alive(f"assisting:{provider_id}") as renew:
            while renew and self._round(provider_id, renew):
                pass

    def _askable(self) -> Iterator[tuple[Job, Provider]]:
        if not (models := review_models()):
            return
        for job in self._jobs(models):
            # A round can take minutes, and a choice that is withdrawn meanwhile must hold at once.
            if (current := review_models()) != models:
                return
            provider = current.provider_for(job.agent)
            if (
                provider
                and not signals.agent_pause_needed.ask(Job, agent=job.agent)
                and self._resting.get(provider.pk, 0) <= time.monotonic()
            ):
                yield job, provider

    def _round(self, provider_id: int, renew: Callable[[], bool]) -> bool:
        """Asks one question of each kind for each agent, and says whether there was any."""
        asked = False
        for job, provider in self._askable():
            if provider.pk != provider_id:
                continue
            if processes.stopping.is_set() or not renew():
                return False
            # A job that raises makes way for the next of its kind.
            done = True
            with set_aside.on_error(Loop.REVIEW, *job.row):
                done = self._do(job, provider, renew)
            asked |= done
        return asked

    def _do(self, job: Job, provider: Provider, renew: Callable[[], bool]) -> bool:
        """False if the job comes up again, because the provider must rest or the answer is overtaken."""
        question, reply, problem = job.question(), "", job.skipped
        if question:
            try:
                reply, problem = self._ask_what_fits(provider, job, question), ""
                del self._refusals[provider.pk]
            except Busy as busy:
                self._resting[provider.pk] = time.monotonic() + busy.seconds
                return False
            except ModelFault as fault:
                problem = f"{provider}: {fault}"
                self._refusals[provider.pk] += 1
                if fault.passing or fault.own or self._refusals[provider.pk] >= _MOST_REFUSALS:
                    del self._refusals[provider.pk]
                    with transaction.atomic():
                        if renew():
                            workspace.put(PROBLEM, problem)
                    self._resting[provider.pk] = time.monotonic() + _REST_SECONDS
                    return False
            else:
                job.weigh(reply)
        with transaction.atomic():
            # If the agent has been given another model meanwhile, that one is asked the same.
            if not renew() or review_models().provider_for(job.agent) not in (provider, None):
                return False
            if question:
                workspace.put(PROBLEM, None)
            job.save(reply, problem)
        return True

    def _ask_what_fits(self, provider: Provider, job: Job, question: str) -> str:
        refused = ""
        while True:
            too_many, until = self._too_long.get(provider.source, (0, 0))
            if job.shorter and markers.tokens(question) >= too_many and time.monotonic() < until:
                question = job.shorter(int(too_many * _SHORTER))
            try:
                return self._ask(provider, job, question)
            except ModelFault as fault:
                tokens = markers.tokens(question)
                can_shrink = question != refused and tokens * _SHORTER >= _FEWEST_TOKENS
                if not (job.shorter and fault.too_long and can_shrink):
                    raise
                refused = question
                self._too_long[provider.source] = tokens, time.monotonic() + _TOO_LONG_SECONDS
                # A server that timed out may be down. It rests, and gets the shorter question afterwards.
                if fault.passing:
                    raise

    def _ask(self, provider: Provider, job: Job, question: str) -> str:
        """No admin chose the temperature, so a model that takes none is asked again without it."""
        steady = job.steady and provider.pk not in self._refusing_temperature
        settings = ModelSettings(temperature=0 if steady else None)
        messages = [Message("user", question)]
        messages = prompts.attach([job.images_of], messages) if job.images_of else messages
        try:
            reply = calls.complete(provider, ModelRequest(messages, job.purpose, settings), tries=2)
        except ModelFault as fault:
            if not (steady and "temperature" in str(fault)):
                raise
            self._refusing_temperature.add(provider.pk)
            return self._ask(provider, job, question)
        if job.shorter and reply.ending == "truncated":
            # If it has written little, the question had left it no room.
            crowded = reply.output_tokens < _SHORT_REPLY
            raise ModelFault("The reply was cut off.", in_request=True, too_long=crowded)
        if reply.unseen:
            job.unseen(reply.unseen)
        return reply.text
