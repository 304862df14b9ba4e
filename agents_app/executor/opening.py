"""Opens an attempt: the prompt, what is remembered, what is already done, the conversation and the task."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from agents_app import episodes
from agents_app.context import PARTS, context_of
from agents_app.evaluation import planning
from agents_app.executor import asking, effects, offers, stops
from agents_app.executor.journal import Journal
from agents_app.models import Agent, Effect
from rules_app import receipts
from runs_app import messages as chat
from runs_app.models import Step
from thrice.core.text import shorten
from thrice.llm.chat import Message

_reading = threading.Lock()
_PATIENCE_SECONDS = 1


def open_attempt(journal: Journal, agent: Agent) -> None:
    run = journal.run
    # Later attempts repeat the first one's prompt, so that one receipt is true of them all.
    # A trial's run comes with its prompt among its messages.
    if journal.attempts or run.in_trial:
        context, recalled = None, receipts.memories(run)
    else:
        with _in_turn():
            context, recalled = context_of(run), episodes.recall(agent, run)
    first = {step.name: step.text for step in journal.steps_of(1, Step.Kind.SYSTEM) if step.name in PARTS}
    system = {
        **(context.parts if context else first),
        **episodes.reminders(agent, journal.reflections(), recalled),
        "effects": _already_done(effects.done_under(run)),
    }
    history = chat.to_steps(run.messages)
    if history and (history[-1].kind, history[-1].text) == (Step.Kind.USER, run.task):
        history.pop()
    stops.room_for(journal, len(history))
    with journal.progress():
        if context:
            memories = [reflection.pk for reflection in recalled]
            receipts.issue(run, context.selection, memories=memories, **context.also_read)
        journal.begin_attempt()
        for name, text in system.items():
            if text:
                journal.add(Step.Kind.SYSTEM, text, name=name)
        for step in history:
            name = step.name if step.kind == Step.Kind.TOOL else ""
            journal.add(step.kind, step.text, name=name, data=step.data, is_error=step.is_error)
        journal.add(Step.Kind.USER, run.task)
        run.phase = "planning" if agent.planning else "executing"


def plan(journal: Journal, agent: Agent) -> None:
    journal.enter("planning")
    question = planning.question(
        asking.work_done(journal, with_answer=False), list(offers.specs(journal, agent))
    )
    answer = asking.ask(
        journal,
        agent,
        "plan",
        [*asking.as_messages(journal.current(Step.Kind.SYSTEM)), Message("user", question)],
    )
    steps, reasoning = planning.read(answer.reply.text) if answer.reply.ending == "complete" else ("", "")
    data = {
        "plan": steps,
        "reasoning": reasoning or answer.reply.reasoning,
        "problem": "" if steps else "The reply holds no plan.",
    }
    with journal.progress():
        asking.add_reply(journal, Step.Kind.PLAN, answer, data=data, is_error=not steps)


@contextmanager
def _in_turn() -> Iterator[None]:
    """Threads that shared the interpreter would all be late with their prompts. In turn, only the last is.

    Nothing depends on the order, so a read that hangs holds the others up only for a moment.
    """
    taken = _reading.acquire(timeout=_PATIENCE_SECONDS)
    try:
        yield
    finally:
        if taken:
            _reading.release()


def _already_done(done: list[Effect]) -> str:
    lines = [
        f"- {effect.tool}({shorten(json.dumps(effect.arguments, ensure_ascii=False), 600)}) returned: "
        + shorten(effect.result, 300)
        + (" (this could not be verified)" if effect.verified is False else "")
        for effect in done
    ]
    heading = "# Already done for this request\nThese actions have taken effect. Do not do them again."
    return "\n".join([heading, *lines]) if lines else ""
