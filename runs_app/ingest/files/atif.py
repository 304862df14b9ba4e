"""Harbor's Agent Trajectory Interchange Format. A step holds a message, its calls and what they gave."""

from collections.abc import Iterator
from typing import Any

from runs_app.ingest.files.documents import Problem
from runs_app.ingest.files.session_logs import Log
from runs_app.runs import messages, toolsets
from runs_app.runs.blocks import as_list, as_object, as_text, first
from runs_app.runs.records import RunRecord
from thrice.core.errors import Invalid
from thrice.core.text import fingerprint
from thrice.llm.usage import stated_in

IN_A_TRIAL = "agent/trajectory.json"
# How Harbor's own agent, Terminus, sets the task apart from its instructions.
_TASK_OPENS, _TASK_CLOSES = "Task Description:\n", "\nCurrent terminal state:"


def recognises(value: Any) -> bool:
    return as_text(as_object(value).get("schema_version")).startswith("ATIF")


def read(value: dict[str, Any], parent: str = "") -> Iterator[RunRecord]:
    """The run, and then one for each sub-agent's trajectory that it holds."""
    log = Trajectory("")
    log.parent = parent
    log.add(value)
    if isinstance(record := log.record(), Problem):
        raise Invalid(record.message)
    totals, extra = as_object(value.get("final_metrics")), as_object(value.get("extra"))
    inner = [each for each in as_list(value.get("subagent_trajectories")) if isinstance(each, dict)]
    # The totals include what sub-agents used, and those that are in the file count in their own runs.
    if not inner:
        record.cost = messages.as_amount(totals.get("total_cost_usd"))
        record.count(_usage({name.removeprefix("total_"): count for name, count in totals.items()}))
    score = first(extra | value, "success", "resolved", "reward", "score")
    if isinstance(score, int | float):
        attempt = record.attempts[0]
        attempt.score, attempt.scale = messages.as_score(score), messages.scale_of(score)
    record.tools = toolsets.read(as_object(value.get("agent")).get("tool_definitions"))
    record.task_key = messages.as_id(first(extra, "task_id", "task_name", "instance_id")) or record.task_key
    record.extra |= {name: value[name] for name in ("notes", "continued_trajectory_ref") if value.get(name)}
    yield record
    for each in inner:
        yield from read(each, parent or log.id)


def judged(record: RunRecord, result: Any) -> RunRecord:
    """Harbor writes a trial's task and reward beside its trajectory, in `result.json`."""
    rewards = as_object(as_object(as_object(result).get("verifier_result")).get("rewards"))
    if isinstance(reward := rewards.get("reward"), int | float):
        record.attempts[0].score, record.relabels = messages.as_score(reward), True
    record.task_key = messages.as_id(as_object(result).get("task_name")) or record.task_key
    return record


class Trajectory(Log):
    program = "ATIF"

    def add(self, line: dict[str, Any]) -> None:
        agent, steps = as_object(line.get("agent")), line.get("steps")
        if not (isinstance(steps, list) and all(isinstance(step, dict) for step in steps)):
            raise Invalid("An ATIF trajectory needs a list of objects in `steps`.")
        self.id, self.lines = as_text(line.get("session_id")), len(steps)
        self.note(program=agent.get("name"), version=agent.get("version"))
        self.metadata |= as_object(line.get("extra"))
        for number, step in enumerate(steps, 1):
            if step.get("source") not in ("system", "user", "agent"):
                raise Invalid(f"Step {number} needs system, user or agent as its `source`.")
            self.model = as_text(step.get("model_name") or agent.get("model_name"))
            self._step(step)
        # Trajectories may share a session's id, so one is known by how it begins.
        replies = (
            at
            for at, step in enumerate(steps, 1)
            if step["source"] == "agent" and not step.get("is_copied_context")
        )
        begins = steps[: next(replies, None)] if self.id else steps
        said = [[step.get(name) for name in ("timestamp", "message", "tool_calls")] for step in begins]
        self.opening = fingerprint(line.get("trajectory_id"), said)

    def divide(self, text: str) -> tuple[str, str]:
        before, _, rest = text.partition(_TASK_OPENS)
        task, closed, after = rest.partition(_TASK_CLOSES)
        return (before + closed + after, task) if closed else ("", text)

    def _step(self, step: dict[str, Any]) -> None:
        self.clock.note(step.get("timestamp"))
        calls = [
            {
                "id": call.get("tool_call_id"),
                "name": call.get("function_name"),
                "arguments": call.get("arguments"),
            }
            for call in map(as_object, as_list(step.get("tool_calls")))
        ]
        message = {
            "content": step.get("message"),
            "tool_calls": calls,
            "reasoning": step.get("reasoning_content"),
        }
        for said in self.say({"role": step["source"], **message})[:1]:
            if not step.get("is_copied_context"):
                said.count(_usage(as_object(step.get("metrics"))), self.model)
        results = [as_object(each) for each in as_list(as_object(step.get("observation")).get("results"))]
        for number, result in enumerate(results):
            content = first(result, "content", "subagent_trajectory_ref")
            if not calls:
                self.say({"role": "system", "content": content})
                continue
            # One result with no id follows all of a step's calls, as a terminal's screen does.
            call = calls[min(number, len(calls) - 1)] if len(results) > 1 else calls[-1]
            of_step = as_object(step.get("extra")) if len(results) == 1 else {}
            flags = of_step | as_object(result.get("extra"))
            failed = first(flags, "is_error", "tool_result_is_error") is True
            call_id = result.get("source_call_id") or call["id"]
            self.say({"role": "tool", "tool_call_id": call_id, "content": content, "is_error": failed})


def _usage(metrics: dict[str, Any]) -> Any:
    counts = {name: metrics.get(name) for name in ("prompt_tokens", "completion_tokens")}
    cached = {"cached_tokens": metrics.get("cached_tokens")}
    return stated_in(counts | {"prompt_tokens_details": cached, "cost": metrics.get("cost_usd")})
