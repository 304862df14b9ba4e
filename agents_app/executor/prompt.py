"""Opens an attempt with its prompt, memories, past effects, conversation and task, and asks for a plan."""

import json

from agents_app.agents.context import context_of
from agents_app.executor import effects, images, model_calls, renewal, stops
from agents_app.executor.journal import Journal
from agents_app.memory import episodes
from agents_app.models import Agent, Effect
from rules_app.delivery import services as delivery
from runs_app.images import markers
from runs_app.images import records as image_records
from runs_app.images.extraction import Extractor
from runs_app.models import Step
from runs_app.runs import messages
from runs_app.runs.blocks import as_text
from runs_app.runs.records import StepRecord
from thrice.core.redaction import original
from thrice.core.text import shorten
from thrice.llm.chat import Message
from thrice.llm.replies import find_json, without_thinking

_QUESTION = """\
Plan how to do this task. Do not do it yet.

{work}

Tools that you will be able to call:
{tools}

Reply with one JSON object and nothing else. It has two keys:
"reasoning": why you will go about it this way
"steps": a short list of what you will do, in order"""


def open_attempt(journal: Journal, agent: Agent) -> None:
    run = journal.run
    # A trial's run comes with its prompt among its messages.
    context = None if journal.attempts or run.in_trial else context_of(run)
    renewed = renewal.needed(journal) if journal.attempts and not run.in_trial else None
    if context:
        journal.mark_fresh()
        recalled = episodes.recall(agent, run, context.parts.values())
        system = context.parts | episodes.reminders(agent, [], recalled)
    else:
        parts = renewed.context.parts if renewed else renewal.parts_read(journal)
        system = parts | renewal.reminders(journal, parts, renewed)
    system["effects"] = _already_done(effects.done_under(run))
    history = [step for step in messages.to_steps(original(run.messages)) if step.kind != Step.Kind.NOTICE]
    put, extractor = StepRecord(Step.Kind.USER, journal.task), Extractor()
    for step in (*history, put):
        image_records.extract_from(step, extractor)
    if history and images.puts_the_task(history[-1], journal.task):
        put.text = markers.with_those_of(put.text, history.pop().text)
    stops.room_for(journal, len(history))
    with journal.progress():
        if context:
            memories = [memory.reflection_id for memory in recalled]
            delivery.issue_receipt(run, context.selection, memories=memories, **context.also_read)
            journal.checks = context.selection.checked
        journal.begin_attempt()
        if renewed:
            renewal.record(journal, renewed)
        journal.add_system(system)
        for step in history:
            name = step.name if step.kind == Step.Kind.TOOL else ""
            journal.add(step.kind, step.text, name=name, data=step.data, is_error=step.is_error)
        journal.add(Step.Kind.USER, put.text, data=put.data)
        images.give(run, extractor.files.values())
        run.phase = "planning" if agent.planning else "executing"


def plan(journal: Journal, agent: Agent) -> None:
    journal.enter("planning")
    tools = journal.tools().values()
    listed = "\n".join(f"- {tool.name}: {shorten(tool.description, 200)}" for tool in tools) or "(none)"
    question = _QUESTION.format(work=model_calls.work_done(journal, with_answer=False), tools=listed)
    system = model_calls.as_messages(model_calls.to_send(journal, Step.Kind.SYSTEM))
    answer = model_calls.ask(journal, agent, "plan", [*system, Message("user", question)])
    steps, reasoning = read_plan(answer.reply.text) if answer.reply.ending == "complete" else ("", "")
    data = {
        "plan": steps,
        "reasoning": reasoning or answer.reply.reasoning,
        "problem": "" if steps else "The reply holds no plan.",
    }
    with journal.progress():
        model_calls.add_reply(journal, Step.Kind.PLAN, answer, data=data, is_error=not steps)


def _already_done(done: list[Effect]) -> str:
    lines = [
        f"- {effect.tool}({shorten(json.dumps(original(effect.arguments), ensure_ascii=False), 600)})"
        + f" returned: {shorten(original(effect.result), 300)}"
        + (" (this could not be verified)" if effect.verified is False else "")
        for effect in done
    ]
    heading = "# Already done for this request\nThese actions have taken effect. Do not do them again."
    return "\n".join([heading, *lines]) if lines else ""


def read_plan(reply: str) -> tuple[str, str]:
    """The plan and its reasoning. A reply in prose is taken as the plan."""
    said = find_json(reply, "steps")
    if said is None:
        return without_thinking(reply), ""
    steps = said["steps"] if isinstance(said["steps"], list) else [said["steps"]]
    numbered = [f"{number}. {as_text(step)}" for number, step in enumerate(filter(None, steps), 1)]
    return "\n".join(numbered), as_text(said.get("reasoning"))
