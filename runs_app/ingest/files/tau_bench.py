"""Finds the expected calls in a chat transcript, and in the results of tau-bench and tau2-bench."""

from collections.abc import Iterable, Iterator
from typing import Any

from runs_app.ingest.files.scanner import LongList
from runs_app.runs.blocks import as_list, as_object, as_text


class Simulation(dict[str, Any]):
    """A record of tau2-bench. Its task is kept beside its fields, which alone say which run it is."""

    actions: Any = None
    # The agent's instructions, which the file holds once and no simulation's messages repeat.
    policy = ""


def with_tasks(results: dict[str, Any], simulations: Iterable[Any]) -> Iterator[Any]:
    """tau2-bench lists its tasks once, and each simulation names one."""
    tasks = results.get("tasks")
    actions = {
        as_text(task.get("id")): task["evaluation_criteria"].get("actions") or []
        for task in (tasks if isinstance(tasks, list | LongList) else [])
        if isinstance(task, dict) and isinstance(task.get("evaluation_criteria"), dict)
    }
    policy = as_object(as_object(results.get("info")).get("environment_info")).get("policy")
    for record in simulations:
        if (actions or policy) and type(record) is dict:
            record = Simulation(record)
            record.actions = actions.get(as_text(record.get("task_id")))
            record.policy = as_text(policy)
        yield record


def policy(record: Any) -> str:
    return record.policy if isinstance(record, Simulation) else ""


def expected_calls(record: Any) -> Any:
    """Those that a record lists outright, or else as either benchmark does. None if it does not say."""
    if not isinstance(record, dict) or record.get("expected_calls") is not None:
        return as_object(record).get("expected_calls")
    actions = record.actions if isinstance(record, Simulation) else None
    if actions is None:
        actions = as_object(as_object(record.get("info")).get("task")).get("actions")
    if actions is None and (checks := as_list(as_object(record.get("reward_info")).get("action_checks"))):
        actions = [as_object(check).get("action") for check in checks]
    if not isinstance(actions, list) or not all(
        isinstance(each, dict) and "name" in each for each in actions
    ):
        return None
    # `respond` is tau-bench's word for a message, and tau2-bench's simulated user has tools of its own.
    own = [each for each in actions if each["name"] != "respond" and each.get("requestor") != "user"]
    return [{"name": action["name"], "arguments": _compared(action)} for action in own]


def _compared(action: dict[str, Any]) -> Any:
    arguments, names = action.get("arguments", action.get("kwargs")), action.get("compare_args")
    if isinstance(arguments, dict) and isinstance(names, list):
        return {name: value for name, value in arguments.items() if name in names}
    return arguments
